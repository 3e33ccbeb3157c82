package io.jccl.internal.communicator;

import io.jccl.JcclException;
import io.jccl.Work;
import io.jccl.internal.communicator.request.Batch;
import io.jccl.internal.communicator.request.Request;
import io.jccl.internal.spi.GpuBackend;
import java.util.ArrayDeque;
import java.util.OptionalLong;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * Puts asynchronous calls on the GPU's stream as they are issued, so that the queue holds just the wait for them. A call
 * that would block the caller first, to stage a host buffer or to connect, waits its turn in the queue instead.
 */
final class StreamRunner implements CallRunner {
    /** With many more, CUDA's or NCCL's queue could fill, and block the caller where no deadline reaches it. */
    private static final int MAX_ENQUEUED = 128;

    private final CallQueue queue;
    private final GpuBackend backend;
    private final Queue<AsyncWork> lastEnqueued = new ArrayDeque<>();

    /** The latest work, if it was not put on the stream. Nothing later may be, until it has finished. */
    private @Nullable AsyncWork lastQueued;

    StreamRunner(CallQueue queue, GpuBackend backend) {
        this.queue = queue;
        this.backend = backend;
    }

    @Override
    public void run(Request[] requests) {
        followDefaultStream(requests);
        queue.runBlocking(requests);
    }

    @Override
    public Work submit(Batch batch) {
        followDefaultStream(batch.requests);
        if ((lastQueued == null || lastQueued.isFinished()) && backend.enqueuesAtOnce(batch.requests)) {
            return enqueue(batch, OptionalLong.empty());
        }
        AsyncWork work = queue.submit(batch, null);
        lastQueued = work;
        return work;
    }

    @Override
    public Submitter onStream(String method, long cudaStream) {
        return new Submitter() {
            @Override
            public Work submit(Batch batch) {
                backend.checkStream(method, cudaStream);
                return enqueue(batch, OptionalLong.of(cudaStream));
            }

            @Override
            public void check(Request request) {
                request.requireGpuBuffers();
            }
        };
    }

    @Override
    public void setTimeout(long nanos) {
        backend.setTimeout(nanos);
    }

    private Work enqueue(Batch batch, OptionalLong stream) {
        if (lastQueued != null) {
            queue.await(lastQueued);
            lastQueued = null;
        }
        if (lastEnqueued.size() == MAX_ENQUEUED) {
            queue.await(lastEnqueued.remove());
        }
        AsyncWork work = queue.submit(batch, deadline -> backend.enqueue(batch.requests, stream, deadline));
        lastEnqueued.add(work);
        return work;
    }

    private void followDefaultStream(Request[] requests) {
        try {
            backend.followDefaultStream(requests);
        } catch (JcclException e) {
            throw queue.fail(e);
        }
    }
}
