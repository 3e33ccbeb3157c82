package example;

import io.jccl.BackendKind;
import io.jccl.Communicator;
import io.jccl.DataType;
import io.jccl.DeviceBuffer;
import io.jccl.Jccl;
import io.jccl.Options;
import io.jccl.ReduceOp;
import io.jccl.Work;
import java.io.IOException;
import java.util.Arrays;
import java.util.Locale;
import org.bytedeco.cuda.global.cudart;

/**
 * Computes pi as the area under 4 / (1 + x^2). Each rank's kernel integrates its share of the samples, and an allreduce
 * on the same stream adds the shares up, with no wait on the host between the two.
 */
public final class Pi {
    private static final int BINS = 50_000;
    private static final int SAMPLES_PER_BIN = 64;
    private static final double TOLERANCE = 1e-9;

    /** The last round is the one reported. The first also pays for loading kernels and connecting the ranks. */
    private static final int ROUNDS = 3;

    private Pi() {}

    public static void main(String[] args) {
        Jccl.run(Options.defaults().withBackend(BackendKind.NCCL), Pi::run);
    }

    private static void run(Communicator world) throws IOException {
        // JCCL leaves the thread's current device alone, so the program selects its rank's GPU.
        Cuda.check(cudart.cudaSetDevice(world.device().ordinal()), "cudaSetDevice");
        try (Kernel integrate = Kernel.load("integrate", world.device().ordinal());
                Stream stream = new Stream();
                Event start = new Event();
                Event computed = new Event();
                Event reduced = new Event();
                DeviceBuffer areas = world.allocate(DataType.FLOAT64, BINS)) {
            for (int round = 0; round < ROUNDS; round++) {
                start.record(stream);
                integrate.launch(stream, BINS, areas.address(), BINS, SAMPLES_PER_BIN, world.rank(), world.size());
                computed.record(stream);
                Work sum = world.async(stream.address()).allReduce(areas, ReduceOp.SUM);
                reduced.record(stream);
                // Unlike cudaStreamSynchronize, this throws if a peer has died or the time is up.
                sum.await();
            }
            double pi = checkedSum(areas);
            if (world.isMain()) {
                System.out.printf(
                        Locale.ROOT,
                        "pi = %.12f on %d ranks; kernel %.3f ms, allreduce %.3f ms%n",
                        pi,
                        world.size(),
                        computed.millisSince(start),
                        reduced.millisSince(computed));
            }
        }
    }

    /** Compares each bin with its exact area, which the arctangent gives. */
    private static double checkedSum(DeviceBuffer buffer) {
        double[] areas = new double[BINS];
        buffer.copyTo(areas);
        for (int bin = 0; bin < BINS; bin++) {
            double exact = 4 * (Math.atan((bin + 1.0) / BINS) - Math.atan((double) bin / BINS));
            boolean near = Math.abs(areas[bin] - exact) <= TOLERANCE * exact;
            if (!near) {
                throw new IllegalStateException("bin " + bin + " has the area " + areas[bin] + ", not " + exact);
            }
        }
        return Arrays.stream(areas).sum();
    }
}
