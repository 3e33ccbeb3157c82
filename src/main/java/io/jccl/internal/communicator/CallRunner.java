package io.jccl.internal.communicator;

import io.jccl.Work;

/** Puts checked calls on a communicator's {@link CallQueue}. The caller holds the {@link IssueLock}. */
interface CallRunner {
    /** Takes asynchronous calls. */
    interface Submitter {
        /** Starts calls. Their buffers are retained until the work ends. */
        Work submit(Request[] requests);

        /** Refuses, as misuse, a call that this cannot take. */
        default void check(Request request) {}
    }

    /** Runs calls whose buffers the caller has retained, and returns at their end. */
    void run(Request[] requests);

    /** For calls that name no stream. */
    Work submit(Request[] requests);

    /** For calls that are ordered with the program's own work on that CUDA stream. */
    Submitter onStream(long cudaStream);

    /** Hears that the communicator has a new timeout. */
    default void setTimeout(long nanos) {}
}
