package io.jccl.internal.communicator;

import io.jccl.internal.communicator.request.Request;

/**
 * Puts checked calls on a communicator's {@link CallQueue}. The caller holds the {@link IssueLock}. As a
 * {@link Submitter}, it takes the calls that name no stream.
 */
interface CallRunner extends Submitter {
    /** Runs calls whose buffers the caller has retained, and returns at their end. */
    void run(Request[] requests);

    /** For calls that are ordered with the program's own work on that CUDA stream. */
    Submitter onStream(String method, long cudaStream);

    /** Hears that the communicator has a new timeout. */
    default void setTimeout(long nanos) {}
}
