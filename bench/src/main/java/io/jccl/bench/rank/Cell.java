package io.jccl.bench.rank;

import io.jccl.DataType;

/**
 * One thing to time.
 *
 * @param bytes the size of a rank's larger buffer, as in nccl-tests
 */
public record Cell(Operation operation, DataType type, long bytes) {
    public Cell(Operation operation, long bytes) {
        this(operation, DataType.FLOAT32, bytes);
    }

    /** The elements in one rank's block, or in all for an operation without blocks. */
    int count(int ranks) {
        return Math.toIntExact(bytes / type.bytes() / parts(ranks));
    }

    int sendCount(int ranks) {
        return operation == Operation.ALL_GATHER ? count(ranks) : count(ranks) * parts(ranks);
    }

    int recvCount(int ranks) {
        return switch (operation) {
            case BROADCAST -> 0;
            case REDUCE_SCATTER -> count(ranks);
            default -> count(ranks) * parts(ranks);
        };
    }

    private int parts(int ranks) {
        return operation.hasBlocks() ? ranks : 1;
    }
}
