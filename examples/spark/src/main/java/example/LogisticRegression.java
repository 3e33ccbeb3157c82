package example;

import io.jccl.Communicator;
import io.jccl.DeviceBuffer;
import io.jccl.ReduceOp;
import io.jccl.spark.JcclSpark;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;

/**
 * Trains logistic regression by gradient descent, all in one Spark stage. Each partition's rank keeps its own copy of the
 * weights, and an allreduce sums the gradients, so the driver takes no part in the iterations.
 */
public final class LogisticRegression {
    /** As floats, 4 MiB. */
    static final int MODEL_SIZE = 1 << 20;

    static final int ROWS = 10_000;
    private static final int ITERATIONS = 500;
    private static final float RATE = 4;

    private LogisticRegression() {}

    /** Takes the number of ranks, which is 2 by default. */
    public static void main(String[] args) {
        int ranks = args.length > 0 ? Integer.parseInt(args[0]) : 2;
        try (JavaSparkContext spark = new JavaSparkContext(new SparkConf().setAppName("logistic regression"))) {
            JavaRDD<Sample> samples = samples(spark, ranks);
            float[] weights = train(samples, ITERATIONS);
            long right = samples.filter(sample -> sample.isPredictedBy(weights)).count();
            System.out.printf(Locale.ROOT, "training accuracy %.3f on %d ranks%n", (double) right / ROWS, ranks);
        }
    }

    static JavaRDD<Sample> samples(JavaSparkContext spark, int partitions) {
        return spark.parallelize(IntStream.range(0, ROWS).boxed().toList(), partitions)
                .map(number -> new Sample(number, MODEL_SIZE));
    }

    static float[] train(JavaRDD<Sample> samples, int iterations) {
        JavaRDD<float[]> model = JcclSpark.mapPartitions(samples, (world, rows) -> {
            float[] weights = descend(world, rows, iterations);
            return world.isMain() ? List.of(weights).iterator() : Collections.emptyIterator();
        });
        return model.first();
    }

    /** One rank's part. Every rank ends with the same weights. */
    static float[] descend(Communicator world, Iterator<Sample> rows, int iterations) {
        List<Sample> mine = new ArrayList<>();
        rows.forEachRemaining(mine::add);
        long allRows = world.allReduceLong(mine.size(), ReduceOp.SUM);
        float[] weights = new float[MODEL_SIZE];
        float[] gradient = new float[MODEL_SIZE];
        DeviceBuffer buffer = DeviceBuffer.wrap(gradient);
        for (int iteration = 0; iteration < iterations; iteration++) {
            Arrays.fill(gradient, 0);
            for (Sample sample : mine) {
                sample.addGradient(weights, gradient);
            }
            world.allReduce(buffer, ReduceOp.SUM);
            step(weights, gradient, allRows);
        }
        return weights;
    }

    static void step(float[] weights, float[] gradient, long rows) {
        float scale = RATE / rows;
        for (int i = 0; i < weights.length; i++) {
            weights[i] -= scale * gradient[i];
        }
    }
}
