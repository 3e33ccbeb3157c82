package io.jccl.internal.memory;

/** Asynchronous work, as the memory that it uses sees it. */
public interface PendingWork {
    /** Whether nothing is left to wait for or to be told of. */
    boolean isSettled();

    /** Waits for the end, and throws unless it was a success. */
    void join();

    /** Adds what it reads and writes. Any thread may ask, also while the work is ending. */
    void listUses(MemoryUses into);
}
