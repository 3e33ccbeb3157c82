package io.jccl.internal.communicator.request;

/** One call or a group, checked and in the order that back ends expect, with its hold on the buffers. */
public class Batch {
    public final Request[] requests;

    public Batch(Request... requests) {
        this.requests = requests;
    }

    /** Keeps all of the buffers until {@link #release}, or throws and keeps none. */
    public void retain() {
        int retained = 0;
        try {
            for (; retained < requests.length; retained++) {
                requests[retained].retain();
            }
        } catch (RuntimeException | Error e) {
            releaseFirst(retained);
            throw e;
        }
    }

    public void release() {
        releaseFirst(requests.length);
    }

    /** Lets the collector have the buffers of calls that are over. */
    public void forgetBuffers() {
        for (Request request : requests) {
            request.forgetBuffers();
        }
    }

    private void releaseFirst(int count) {
        for (int i = 0; i < count; i++) {
            requests[i].release();
        }
    }
}
