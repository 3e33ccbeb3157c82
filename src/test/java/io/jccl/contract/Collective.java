package io.jccl.contract;

/** The calls that move data. */
enum Collective {
    ALL_REDUCE,
    REDUCE,
    REDUCE_SCATTER,
    BROADCAST,
    ALL_GATHER,
    GATHER,
    SCATTER,
    ALL_TO_ALL,
    ALL_TO_ALL_V,
    REDUCE_SCATTER_V,
    ALL_GATHER_V,
    GATHER_V,
    SCATTER_V,
    /** Every rank sends to the one that is {@code root} places on, which for root 0 is itself. */
    SHIFT,
    /** The same as one call. */
    SEND_RECV;

    boolean shifts() {
        return this == SHIFT || this == SEND_RECV;
    }

    boolean reduces() {
        return this == ALL_REDUCE || this == REDUCE || this == REDUCE_SCATTER || this == REDUCE_SCATTER_V;
    }

    /** Whether it takes one array of counts. */
    boolean takesCounts() {
        return this == REDUCE_SCATTER_V || this == ALL_GATHER_V || this == GATHER_V || this == SCATTER_V;
    }

    boolean hasRoot() {
        return this == REDUCE
                || this == BROADCAST
                || this == GATHER
                || this == SCATTER
                || this == GATHER_V
                || this == SCATTER_V
                || shifts();
    }

    boolean worksInPlace() {
        return reduces() || takesCounts() || this == ALL_GATHER || this == GATHER || this == SCATTER;
    }

    /** Whether a buffer has a block for each rank. */
    boolean hasBlocks() {
        return this != ALL_REDUCE && this != REDUCE && this != BROADCAST && !shifts();
    }
}
