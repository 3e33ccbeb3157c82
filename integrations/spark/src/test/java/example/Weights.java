package example;

import io.jccl.Communicator;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.api.java.JavaSparkContext;

/** Runs the example's training for the tests in other packages. */
public final class Weights {
    private static final int ITERATIONS = 10;

    private Weights() {}

    public static float[] trainedOn(JavaSparkContext spark, int ranks) {
        return LogisticRegression.train(LogisticRegression.samples(spark, ranks), ITERATIONS);
    }

    /** The numbers of the example's rows. */
    public static List<Integer> rowNumbers() {
        return IntStream.range(0, LogisticRegression.ROWS).boxed().toList();
    }

    public static float[] trainedBy(Communicator world, Iterator<Integer> rowNumbers) {
        List<Sample> samples = new ArrayList<>();
        rowNumbers.forEachRemaining(number -> samples.add(new Sample(number, LogisticRegression.MODEL_SIZE)));
        return LogisticRegression.descend(world, samples.iterator(), ITERATIONS);
    }
}
