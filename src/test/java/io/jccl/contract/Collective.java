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
    /** Every rank sends to the one that is {@code root} places on, which for root 0 is itself. */
    SHIFT,
    /** The same as one call. */
    SEND_RECV;

    boolean shifts() {
        return this == SHIFT || this == SEND_RECV;
    }

    boolean reduces() {
        return this == ALL_REDUCE || this == REDUCE || this == REDUCE_SCATTER;
    }

    boolean hasRoot() {
        return this == REDUCE || this == BROADCAST || this == GATHER || this == SCATTER || shifts();
    }

    boolean worksInPlace() {
        return reduces() || this == ALL_GATHER || this == GATHER || this == SCATTER;
    }

    /** Whether a buffer has a block for each rank. */
    boolean hasBlocks() {
        return this != ALL_REDUCE && this != REDUCE && this != BROADCAST && !shifts();
    }
}
