package io.jccl.internal.transport;

/** A send or receive that has been queued, as an {@code MPI_Request} is. */
public interface Operation {
    /** Whether it had completed by the last poll. Throws if it had failed. */
    boolean isDone();

    /** Withdraws a receive unless its message has begun to arrive. Either way it holds its memory until it is done. */
    default void cancel() {}
}
