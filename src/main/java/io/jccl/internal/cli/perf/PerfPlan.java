package io.jccl.internal.cli.perf;

import io.jccl.DataType;
import io.jccl.ReduceOp;
import java.util.List;
import java.util.stream.LongStream;

/**
 * What {@code perf} was asked to do.
 *
 * @param stepFactor takes the place of {@code stepBytes} if it is above 1
 * @param root a rank, or {@link #EVERY_ROOT}
 * @param checks the calls whose results are validated, for each size and placement
 */
record PerfPlan(
        PerfCollective collective,
        long minBytes,
        long maxBytes,
        long stepBytes,
        int stepFactor,
        List<DataType> types,
        List<ReduceOp> ops,
        int root,
        int warmUps,
        int iterations,
        int checks,
        Pacing pacing,
        Average average) {
    static final int EVERY_ROOT = -1;

    /** What lies between the timed calls, in the order of {@code -z}'s values. */
    enum Pacing {
        NOTHING,
        WAIT_AND_BARRIER,
        WAIT,
        WAIT_AND_UNTIMED_BARRIER
    }

    /** Whose time is reported, in the order of {@code -a}'s values. */
    enum Average {
        RANK_0,
        MEAN,
        FASTEST,
        SLOWEST
    }

    /** A step past the end never overflows: it ends the sweep. */
    LongStream sizes() {
        return LongStream.iterate(
                minBytes,
                bytes -> bytes <= maxBytes,
                bytes -> stepFactor == 1
                        ? bytes + stepBytes
                        : bytes > maxBytes / stepFactor ? Long.MAX_VALUE : bytes * stepFactor);
    }

    /** The name of nccl-tests' program for the same sweep. */
    String program() {
        return collective.label() + "_perf";
    }
}
