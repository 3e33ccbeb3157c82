package io.jccl.internal.transport;

/** One rank's way to the job's other machines. All of the job's communicators share it. Any thread may call it. */
public interface Transport {
    /** Makes a new communicator's place to send and receive. It involves no other rank. */
    Endpoint openEndpoint();

    /** Advances every operation of this process, if this thread is allowed to. */
    void poll();

    /** Sleeps until an operation can advance, or for about that long. Returns false at once if it cannot wait like that. */
    default boolean sleepUntilReady(long nanos) {
        return false;
    }

    /** Whether JCCL's own threads are allowed to advance operations, and not only the program's. */
    boolean allowsAnyThread();

    /** Whether any operation of this process is unfinished. */
    boolean isBusy();

    /** Whether this thread should poll even while its own communicator lies within one machine. */
    boolean concernsThisThread();
}
