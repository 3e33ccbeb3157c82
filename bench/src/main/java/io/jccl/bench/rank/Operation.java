package io.jccl.bench.rank;

import java.util.Arrays;

/** The collectives that are timed. Reductions are sums, and all but the broadcast are out of place. */
public enum Operation {
    ALL_REDUCE("allreduce"),
    BROADCAST("broadcast"),
    ALL_GATHER("allgather"),
    REDUCE_SCATTER("reduce-scatter"),
    ALL_TO_ALL("alltoall"),
    BARRIER("barrier");

    private final String label;

    Operation(String label) {
        this.label = label;
    }

    public static Operation parse(String label) {
        return Arrays.stream(values())
                .filter(operation -> operation.label.equals(label))
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException("expected one of " + Arrays.toString(values())));
    }

    /** What turns bytes per second into nccl-tests' bus bandwidth. */
    public double busFactor(int ranks) {
        double others = (ranks - 1.0) / ranks;
        return this == ALL_REDUCE ? 2 * others : hasBlocks() ? others : 1;
    }

    /** Whether a buffer holds one block for each rank. */
    boolean hasBlocks() {
        return this == ALL_GATHER || this == REDUCE_SCATTER || this == ALL_TO_ALL;
    }

    @Override
    public String toString() {
        return label;
    }
}
