package example;

import io.jccl.spark.JcclSpark;
import io.jccl.spark.LoopbackSpark;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;

/**
 * Times the Spark example beside the same algorithm as MLlib would run it: a broadcast and a {@code treeAggregate} in each
 * iteration. They take turns on the same two executors and the same cached rows, and must reach the same weights.
 */
public final class AgainstTreeAggregate {
    private static final int RANKS = 2;
    private static final int ROUNDS = 5;
    private static final int ITERATIONS = 10;
    private static final int JCCL_ITERATIONS = 100;
    private static final double TARGET = 10;

    private AgainstTreeAggregate() {}

    public static void main(String[] args) {
        SparkConf conf = LoopbackSpark.conf("local-cluster[" + RANKS + ",1,1024]");
        try (JavaSparkContext spark = new JavaSparkContext(conf)) {
            JavaRDD<Sample> samples = LogisticRegression.samples(spark, RANKS).cache();
            // This warms both up, too.
            requireEqual(LogisticRegression.train(samples, ITERATIONS), treeAggregate(spark, samples));
            double[] rival = new double[ROUNDS];
            double[] inStage = new double[ROUNDS];
            double[] whole = new double[ROUNDS];
            for (int round = 0; round < ROUNDS; round++) {
                rival[round] = millis(() -> treeAggregate(spark, samples)) / ITERATIONS;
                inStage[round] = millisInStage(samples) / JCCL_ITERATIONS;
                whole[round] = millis(() -> LogisticRegression.train(samples, JCCL_ITERATIONS)) / JCCL_ITERATIONS;
            }
            System.out.printf(
                    Locale.ROOT,
                    "A partition's gradient takes %.2f ms. Medians of %d rounds:%n%n",
                    gradientMillis(samples),
                    ROUNDS);
            System.out.printf(
                    Locale.ROOT,
                    "| | ms per iteration | Times as fast | Target of %.0f |%n|---|--:|--:|---|%n",
                    TARGET);
            System.out.printf(Locale.ROOT, "| Broadcast and `treeAggregate` | %.1f | | |%n", median(rival));
            printRow("JCCL, inside the stage", inStage, rival);
            printRow("JCCL, a whole job of " + JCCL_ITERATIONS + " iterations", whole, rival);
        }
    }

    private static float[] treeAggregate(JavaSparkContext spark, JavaRDD<Sample> samples) {
        float[] weights = new float[LogisticRegression.MODEL_SIZE];
        for (int iteration = 0; iteration < ITERATIONS; iteration++) {
            Broadcast<float[]> shared = spark.broadcast(weights);
            // An empty zero keeps 4 MiB of zeros out of every task's closure.
            float[] gradient = samples.treeAggregate(
                    new float[0],
                    (sum, sample) -> {
                        float[] into = sum.length > 0 ? sum : new float[LogisticRegression.MODEL_SIZE];
                        sample.addGradient(shared.value(), into);
                        return into;
                    },
                    AgainstTreeAggregate::add);
            shared.destroy();
            LogisticRegression.step(weights, gradient, LogisticRegression.ROWS);
        }
        return weights;
    }

    private static float[] add(float[] sum, float[] part) {
        if (sum.length == 0) {
            return part;
        }
        for (int i = 0; i < part.length; i++) {
            sum[i] += part[i];
        }
        return sum;
    }

    /** The slowest rank's time, without scheduling and start-up. */
    private static double millisInStage(JavaRDD<Sample> samples) {
        return JcclSpark.mapPartitions(samples, (world, rows) -> {
                    world.barrier();
                    return List.of(millis(() -> LogisticRegression.descend(world, rows, JCCL_ITERATIONS)))
                            .iterator();
                })
                .reduce(Math::max);
    }

    private static double gradientMillis(JavaRDD<Sample> samples) {
        List<Sample> rows = samples.glom().first();
        float[] weights = new float[LogisticRegression.MODEL_SIZE];
        float[] gradient = new float[weights.length];
        return median(IntStream.range(0, JCCL_ITERATIONS)
                .mapToDouble(i -> millis(() -> rows.forEach(row -> row.addGradient(weights, gradient))))
                .toArray());
    }

    private static void requireEqual(float[] ours, float[] theirs) {
        for (int i = 0; i < ours.length; i++) {
            if (!(Math.abs(ours[i] - theirs[i]) <= 1e-4)) {
                throw new IllegalStateException("weight " + i + " is " + ours[i] + " but should be " + theirs[i]);
            }
        }
    }

    private static void printRow(String name, double[] times, double[] rival) {
        double ratio = median(IntStream.range(0, ROUNDS)
                .mapToDouble(round -> rival[round] / times[round])
                .toArray());
        System.out.printf(
                Locale.ROOT,
                "| %s | %.1f | %.1f | %s |%n",
                name,
                median(times),
                ratio,
                ratio >= TARGET ? "met" : "missed");
    }

    private static double millis(Runnable work) {
        long start = System.nanoTime();
        work.run();
        return (System.nanoTime() - start) / 1e6;
    }

    private static double median(double[] values) {
        return Arrays.stream(values).sorted().toArray()[values.length / 2];
    }
}
