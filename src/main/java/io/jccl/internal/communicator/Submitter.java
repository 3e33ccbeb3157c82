package io.jccl.internal.communicator;

import io.jccl.Work;
import io.jccl.internal.communicator.request.Batch;
import io.jccl.internal.communicator.request.Request;

/** Takes asynchronous calls. */
interface Submitter {
    /** Starts calls. Their buffers are retained until the work ends. */
    Work submit(Batch batch);

    /** Refuses, as misuse, a call that this cannot take. */
    default void check(Request request) {}
}
