package io.jccl.internal.cli.perf;

import io.jccl.ReduceOp;
import java.util.Locale;

/** The collectives that {@code perf} sweeps, with nccl-tests' names and arithmetic. */
enum PerfCollective {
    ALL_REDUCE(false, false),
    BROADCAST(false, false),
    REDUCE(false, false),
    ALL_GATHER(false, true),
    REDUCE_SCATTER(true, false),
    ALLTOALL(true, true),
    ALLTOALLV(true, true),
    GATHER(false, true),
    SCATTER(true, false),
    SENDRECV(false, false),
    /** An allgather made of exchanges, one for each dimension of a hypercube. */
    HYPERCUBE(false, true);

    static final int BLOCK_ALIGNMENT_BYTES = 16;

    /** Whether the send buffer holds a block for each rank. */
    final boolean sendsBlocks;

    /** Whether the receive buffer does. */
    final boolean receivesBlocks;

    PerfCollective(boolean sendsBlocks, boolean receivesBlocks) {
        this.sendsBlocks = sendsBlocks;
        this.receivesBlocks = receivesBlocks;
    }

    boolean reduces() {
        return this == ALL_REDUCE || this == REDUCE || this == REDUCE_SCATTER;
    }

    /** nccl-tests' {@code sendrecv} runs once for each op and prints it, though it reduces nothing. */
    boolean takesOp() {
        return reduces() || this == SENDRECV;
    }

    /** What the {@code redop} column holds. */
    String opColumn(ReduceOp op) {
        return takesOp() ? op.name().toLowerCase(Locale.ROOT) : this == HYPERCUBE ? "" : "none";
    }

    boolean hasRoot() {
        return this == BROADCAST || this == REDUCE || this == GATHER || this == SCATTER;
    }

    boolean worksInPlace() {
        return this != ALLTOALL && this != ALLTOALLV && this != SENDRECV;
    }

    /** The blocks in the larger buffer. */
    int blocks(int ranks) {
        return hasBlocks() ? ranks : 1;
    }

    /** The elements of one block, if the larger buffer may have that many bytes. */
    long count(long bytes, int elementBytes, int ranks) {
        return (hasBlocks() ? (bytes / ranks) & -BLOCK_ALIGNMENT_BYTES : bytes) / elementBytes;
    }

    /** The share of the larger buffer that algorithm bandwidth counts. */
    double algorithmFactor(int ranks) {
        return this == HYPERCUBE ? (ranks - 1.0) / ranks : 1;
    }

    /** Bus bandwidth over algorithm bandwidth: how much of the payload must cross the busiest link. */
    double busFactor(int ranks) {
        double others = (ranks - 1.0) / ranks;
        return this == ALL_REDUCE ? 2 * others : hasBlocks() && this != HYPERCUBE ? others : 1;
    }

    String label() {
        return name().toLowerCase(Locale.ROOT);
    }

    private boolean hasBlocks() {
        return sendsBlocks || receivesBlocks;
    }
}
