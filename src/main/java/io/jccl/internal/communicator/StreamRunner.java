package io.jccl.internal.communicator;

import io.jccl.JcclException;
import io.jccl.Work;
import io.jccl.internal.communicator.request.Batch;
import io.jccl.internal.communicator.request.Request;
import io.jccl.internal.spi.GpuBackend;
import java.util.ArrayDeque;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * Puts asynchronous calls on the GPU's stream as they are issued, so that the queue holds just the wait for them. A call
 * that would block the caller first, to stage a host buffer or to connect, waits its turn in the queue instead.
 */
final class StreamRunner implements CallRunner {
    /** It allows 128 launches in flight. With many more, CUDA's own queue could fill. */
    private static final int MIN_WEIGHT = GpuBackend.MAX_WEIGHT / 128;

    private record Launch(AsyncWork work, int weight) {}

    private final CallQueue queue;
    private final GpuBackend backend;

    /** The latest launches, among which are all that are in flight, and their total weight. */
    private final Queue<Launch> launches = new ArrayDeque<>();

    private int weight;

    /** The latest work, if it was not put on the stream. Nothing later may be, until it has finished. */
    private @Nullable AsyncWork lastQueued;

    StreamRunner(CallQueue queue, GpuBackend backend) {
        this.queue = queue;
        this.backend = backend;
    }

    @Override
    public void run(Request[] requests) {
        backend.checkSize(requests);
        followDefaultStream(requests);
        queue.runBlocking(requests);
    }

    @Override
    public Work submit(Batch batch) {
        backend.checkSize(batch.requests);
        followDefaultStream(batch.requests);
        if ((lastQueued == null || lastQueued.isFinished()) && backend.enqueuesAtOnce(batch.requests)) {
            return enqueue(batch, null);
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
                backend.checkSize(batch.requests);
                return enqueue(batch, backend.checkStream(method, cudaStream));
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

    private Work enqueue(Batch batch, GpuBackend.@Nullable ProgramStream stream) {
        if (lastQueued != null) {
            queue.await(lastQueued);
            lastQueued = null;
        }
        int added = Math.max(MIN_WEIGHT, backend.weight(batch.requests));
        while (weight + added > GpuBackend.MAX_WEIGHT) {
            queue.await(launches.element().work());
            weight -= launches.remove().weight();
        }
        AsyncWork work = queue.submit(batch, deadline -> backend.enqueue(batch.requests, stream, deadline));
        launches.add(new Launch(work, added));
        weight += added;
        if (stream != null) {
            // A mismatch may have kept the call off the stream, and the program may wait only for that stream.
            queue.failure.requireAlive();
        }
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
