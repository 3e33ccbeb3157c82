package io.jccl.internal.communicator;

import io.jccl.Work;
import io.jccl.internal.communicator.request.Batch;
import io.jccl.internal.communicator.request.Request;

/** Leaves each call to run, from start to end, when its turn in the queue comes. */
final class HostRunner implements CallRunner {
    private final CallQueue queue;

    HostRunner(CallQueue queue) {
        this.queue = queue;
    }

    @Override
    public void run(Request[] requests) {
        queue.runBlocking(requests);
    }

    @Override
    public Work submit(Batch batch) {
        return queue.submit(batch, null);
    }

    @Override
    public Submitter onStream(String method, long cudaStream) {
        throw new IllegalStateException(
                method + ": a CUDA stream needs the NCCL back end, and this communicator runs on the host; use "
                        + method + "()");
    }
}
