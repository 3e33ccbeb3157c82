package io.jccl.kit;

import io.jccl.Communicator;
import io.jccl.DataType;
import io.jccl.DeviceBuffer;
import io.jccl.Jccl;
import io.jccl.JcclException;
import io.jccl.Options;
import io.jccl.ReduceOp;
import java.io.IOException;
import java.time.Duration;
import java.util.Objects;
import java.util.regex.Pattern;
import org.bytedeco.cuda.global.cudart;

/**
 * One rank of a two-rank job in which something goes wrong. Rank 0 must learn of it in time, and its GPU must be free
 * again afterwards. The exit status is 0 if that is so.
 */
public final class Failures {
    /** Long enough for rank 0's kernel to be running, and waiting for rank 1's. */
    private static final Duration HEAD_START = Duration.ofSeconds(1);

    private static final Duration PROMPT = Duration.ofSeconds(5);
    private static final Duration TIMEOUT = Duration.ofSeconds(6);
    private static final Duration LATENESS = Duration.ofSeconds(8);
    private static final int SPLITS = 4;
    private static final int COUNT = 1 << 20;

    private Failures() {}

    public static void main(String[] args) throws IOException, InterruptedException {
        switch (String.join(" ", args)) {
            case "abort" -> abort();
            case "timeout" -> timeout();
            case "killed-peer" -> killedPeer();
            case "late-close" -> lateClose();
            default -> {
                System.err.println("usage: Failures abort | timeout | killed-peer | late-close");
                System.exit(2);
            }
        }
    }

    private static void abort() throws InterruptedException {
        try (Communicator world = Jccl.init()) {
            DeviceBuffer buffer = warmedUp(world);
            if (world.isMain()) {
                expectFailure(world, buffer, "rank 1 .* aborted: the kit asked", HEAD_START.plus(PROMPT));
            } else {
                Thread.sleep(HEAD_START.toMillis());
                world.abort("the kit asked");
            }
        }
        runHealthyJob();
    }

    private static void timeout() {
        // The short timeout also limits start-up, so NCCL's slow first init happens here.
        runHealthyJob();
        try (Communicator world = Jccl.init(Options.defaults().withTimeout(TIMEOUT))) {
            DeviceBuffer buffer = warmedUp(world);
            if (world.isMain()) {
                expectFailure(world, buffer, "allReduce .* timed out .* rank 1 ", TIMEOUT.plus(PROMPT));
            }
            // Rank 1 waits here, with its communicator open, until rank 0 has timed out.
            runHealthyJob();
        }
    }

    private static void killedPeer() throws IOException, InterruptedException {
        try (Communicator world = Jccl.init()) {
            DeviceBuffer buffer = warmedUp(world);
            if (world.isMain()) {
                // NCCL may notice before JCCL does.
                expectFailure(world, buffer, "rank 1 .* died|NCCL error 6", HEAD_START.plus(PROMPT));
            } else {
                Thread.sleep(HEAD_START.toMillis());
                // Java cannot send a signal to its own process.
                new ProcessBuilder("bash", "-c", "kill -KILL $PPID").start().waitFor();
            }
        }
    }

    private static void lateClose() throws InterruptedException {
        Communicator world = Jccl.init();
        for (int i = 0; i < SPLITS; i++) {
            warmedUp(Objects.requireNonNull(world.split(0, world.rank())));
        }
        if (!world.isMain()) {
            Thread.sleep(LATENESS.toMillis());
        }
        long start = System.nanoTime();
        world.close();
        expectWithin(PROMPT, start, "rank " + world.rank() + " closed");
    }

    private static void runHealthyJob() {
        try (Communicator world = Jccl.init()) {
            warmedUp(world);
        }
    }

    /** Returns a buffer that has been through an allreduce, so that the ranks are connected for the next one. */
    private static DeviceBuffer warmedUp(Communicator world) {
        require(world.size() == 2, "the job has " + world.size() + " ranks; it needs 2");
        DeviceBuffer buffer = world.allocate(DataType.INT32, COUNT);
        DeviceBuffer last = buffer.slice(COUNT - 1, 1);
        int[] value = {world.rank() + 1};
        last.copyFrom(value);
        world.allReduce(buffer, ReduceOp.SUM);
        last.copyTo(value);
        require(value[0] == 3, "the sum of 1 and 2 is " + value[0]);
        return buffer;
    }

    private static void expectFailure(Communicator world, DeviceBuffer buffer, String pattern, Duration limit) {
        int gpu = world.device().ordinal();
        long start = System.nanoTime();
        String message = "nothing";
        try {
            world.allReduce(buffer, ReduceOp.SUM);
        } catch (JcclException e) {
            message = String.valueOf(e.getMessage());
        }
        expectWithin(limit, start, "rank 0's allReduce threw \"" + message + "\"");
        require(Pattern.compile(pattern).matcher(message).find(), "the error should match " + pattern);

        start = System.nanoTime();
        require(cudart.cudaSetDevice(gpu) == 0 && cudart.cudaDeviceSynchronize() == 0, "the GPU reports an error");
        expectWithin(PROMPT, start, "rank 0's GPU was idle");
    }

    private static void expectWithin(Duration limit, long startNanos, String what) {
        long millis = Duration.ofNanos(System.nanoTime() - startNanos).toMillis();
        System.out.println(what + " after " + millis + " ms");
        require(millis <= limit.toMillis(), "it should take at most " + limit.toMillis() + " ms");
    }

    private static void require(boolean condition, String otherwise) {
        if (!condition) {
            throw new IllegalStateException(otherwise);
        }
    }
}
