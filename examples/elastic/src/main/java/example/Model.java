package example;

import io.jccl.Communicator;
import io.jccl.DeviceBuffer;
import io.jccl.ReduceOp;
import java.nio.ByteBuffer;
import java.util.Locale;
import java.util.SplittableRandom;
import java.util.zip.CRC32;

/**
 * Logistic regression on generated samples, whose weights have the same bits on any number of ranks. A step's batch depends
 * only on the step's number. Each sample's gradient is rounded to fixed point, because a sum of integers is the same in any
 * order, and a sum of doubles is not.
 */
final class Model {
    private static final int FEATURES = 32;
    private static final int BYTES = Integer.BYTES + FEATURES * Double.BYTES;
    private static final int BATCH = 512;
    private static final double RATE = 0.5;

    /** 1.0 in fixed point. No gradient exceeds it, so a long holds the sum of a batch. */
    private static final double ONE = 0x1p40;

    private final double[] weights = new double[FEATURES];
    private int steps;

    static Model fromBytes(byte[] bytes) {
        if (bytes.length != BYTES) {
            throw new IllegalArgumentException(
                    "the checkpoint has " + bytes.length + " bytes; this model's have " + BYTES);
        }
        ByteBuffer in = ByteBuffer.wrap(bytes);
        Model model = new Model();
        model.steps = in.getInt();
        in.asDoubleBuffer().get(model.weights);
        return model;
    }

    /** All that later steps depend on. */
    byte[] toBytes() {
        ByteBuffer out = ByteBuffer.allocate(BYTES).putInt(steps);
        out.asDoubleBuffer().put(weights);
        return out.array();
    }

    int steps() {
        return steps;
    }

    /** Takes one step of gradient descent, with the batch divided among the ranks. */
    void step(Communicator world) {
        long[] gradient = new long[FEATURES];
        for (int index = world.rank(); index < BATCH; index += world.size()) {
            Sample sample = Sample.numbered((long) steps * BATCH + index);
            double error = predict(sample) - (sample.positive ? 1 : 0);
            for (int i = 0; i < FEATURES; i++) {
                gradient[i] += Math.round(error * sample.features[i] * ONE);
            }
        }
        world.allReduce(DeviceBuffer.wrap(gradient), ReduceOp.SUM);
        for (int i = 0; i < FEATURES; i++) {
            weights[i] -= RATE * (double) gradient[i] / ONE / BATCH;
        }
        steps++;
    }

    @Override
    public String toString() {
        CRC32 checksum = new CRC32();
        checksum.update(toBytes());
        return String.format(Locale.ROOT, "accuracy %.3f, checksum %08x", accuracy(), checksum.getValue());
    }

    /** Training never sees the samples with negative numbers. */
    private double accuracy() {
        int right = 0;
        for (int number = -BATCH; number < 0; number++) {
            Sample sample = Sample.numbered(number);
            right += (predict(sample) > 0.5) == sample.positive ? 1 : 0;
        }
        return (double) right / BATCH;
    }

    private double predict(Sample sample) {
        double score = 0;
        for (int i = 0; i < FEATURES; i++) {
            score += weights[i] * sample.features[i];
        }
        // The last bit of Math.exp may differ between machines.
        return 1 / (1 + StrictMath.exp(-score));
    }

    /** A random point, and the side of a fixed plane that it lies on. */
    private static final class Sample {
        final double[] features = new double[FEATURES];
        boolean positive;

        static Sample numbered(long number) {
            SplittableRandom random = new SplittableRandom(number);
            Sample sample = new Sample();
            double height = 0;
            for (int i = 0; i < FEATURES; i++) {
                sample.features[i] = 2 * random.nextDouble() - 1;
                height += (i - FEATURES / 2.0) * sample.features[i];
            }
            sample.positive = height > 0;
            return sample;
        }
    }
}
