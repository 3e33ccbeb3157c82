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
 * @param aggregated the calls in each iteration, which are issued as a group
 * @param cycles how often the sizes are swept, or {@link #FOR_EVER}
 * @param unalign the elements by which the buffers are shifted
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
        int aggregated,
        int cycles,
        int unalign,
        int checks,
        Pacing pacing,
        Average average) {
    static final int EVERY_ROOT = -1;
    static final int FOR_EVER = 0;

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

    /** The elements that each of a rank's two buffers needs. The calls of a group may not share memory. */
    long bufferCount(DataType type) {
        return unalign + maxBytes / type.bytes() * aggregated;
    }

    /** This plan, with the sizes lowered if a rank's buffers would take more than that much memory. */
    PerfPlan within(long memoryBytes) {
        long most = Math.max(1, (memoryBytes / 2 - (long) unalign * Long.BYTES) / aggregated);
        return new PerfPlan(
                collective,
                Math.min(minBytes, most),
                Math.min(maxBytes, most),
                stepBytes,
                stepFactor,
                types,
                ops,
                root,
                warmUps,
                iterations,
                aggregated,
                cycles,
                unalign,
                checks,
                pacing,
                average);
    }
}
