package io.jccl.bench.rank;

import io.jccl.DataType;
import java.util.List;

/**
 * One thing to time.
 *
 * @param bytes the size of a rank's larger buffer in one call, as in nccl-tests
 * @param calls the allreduces of a {@linkplain Operation#BATCHES batch}, or the messages to match; 1 for anything else
 */
public record Cell(Operation operation, DataType type, long bytes, int calls) {
    private static final long MOST_BATCH_BYTES = 64 * Sizes.MIB;
    private static final int LARGEST_SIDE = 128;

    public Cell(Operation operation, long bytes) {
        this(operation, DataType.FLOAT32, bytes, 1);
    }

    /** An operation's cells of those sizes, without any that it cannot take. */
    public static List<Cell> of(Operation operation, List<Long> sizes, int batchCalls) {
        if (!operation.movesData()) {
            return List.of(new Cell(operation, 0));
        }
        int calls = operation.hasSlices() ? batchCalls : 1;
        return sizes.stream()
                .map(bytes -> new Cell(operation, DataType.FLOAT32, bytes, calls))
                .filter(Cell::isPossible)
                .toList();
    }

    public Cell withType(DataType other) {
        return new Cell(operation, other, bytes, calls);
    }

    /** The same with equal blocks. */
    public Cell even() {
        return new Cell(operation.even(), type, bytes, calls);
    }

    public long totalBytes() {
        return bytes * calls;
    }

    /** The points along each axis of the solver's grid. */
    public int side() {
        return (int) Math.sqrt((double) bytes / Double.BYTES);
    }

    /** The elements in the shortest block, or in all for an operation without blocks. The solver has arrays of its own. */
    int count(int ranks) {
        return operation == Operation.POISSON ? 0 : Math.toIntExact(bytes / type.bytes() / parts(ranks));
    }

    int blockCount(int rank, int ranks) {
        return count(ranks) + (rank == 0 ? extraCount() : 0);
    }

    int sendCount(int rank, int ranks) {
        return operation.sendsOneBlock() ? blockCount(rank, ranks) : totalCount(ranks);
    }

    int recvCount(int rank, int ranks) {
        if (operation == Operation.BROADCAST) {
            return 0;
        }
        return operation.receivesOneBlock() ? blockCount(rank, ranks) : totalCount(ranks);
    }

    private int totalCount(int ranks) {
        return count(ranks) * parts(ranks) * calls + extraCount();
    }

    private int extraCount() {
        return Operation.UNEVEN.contains(operation) ? 1 : 0;
    }

    private boolean isPossible() {
        if (operation == Operation.POISSON) {
            return side() > 1 && side() <= LARGEST_SIDE && (long) side() * side() * Double.BYTES == bytes;
        }
        return calls == 1 || totalBytes() <= MOST_BATCH_BYTES;
    }

    private int parts(int ranks) {
        return operation.hasBlocks() ? ranks : 1;
    }
}
