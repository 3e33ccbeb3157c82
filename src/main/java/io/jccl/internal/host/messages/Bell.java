package io.jccl.internal.host.messages;

/** Wakes the threads that sleep on one rank's mailbox. Any thread may use it. */
public interface Bell {
    /** Follows a store that a sleeper may be waiting for. It may miss a thread that sets the bell at this very moment. */
    void ring();

    /** Asks for a ring, and tells whether that had been done already. */
    boolean set();

    /** Sleeps for that long at most, and not at all if it has rung since it was set. */
    void await(long nanos);
}
