package io.jccl.internal.communicator;

import io.jccl.JcclException;
import io.jccl.internal.job.CallMonitor;
import io.jccl.internal.job.CommunicatorStatus;
import io.jccl.internal.os.Backoff;
import io.jccl.internal.os.Daemon;
import io.jccl.internal.spi.Backend;
import java.util.ArrayDeque;
import java.util.OptionalLong;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * Runs one communicator's calls on its back end, in the order of issue.
 *
 * <p>A blocking call runs on its caller's thread, once earlier work has finished. Asynchronous work joins a queue, whose
 * head is run by a worker thread, or by a thread that would otherwise only wait for it. Calls on GPU buffers go onto the
 * stream as they are issued, and the queue holds just the wait for them.
 *
 * <p>Issuing needs the {@link IssueLock}; waiting does not.
 */
final class CallQueue {
    private static final long WORKER_END_NANOS = 1_000_000_000L;

    /** With many more, CUDA's or NCCL's queue could fill, and block the caller where no deadline reaches it. */
    private static final int MAX_ENQUEUED = 128;

    private final IssueLock guard;
    private final CommunicatorStatus health;
    private final Backend backend;
    private final @Nullable CallComparer comparer;
    private final Queue<AsyncWork> queue = new ConcurrentLinkedQueue<>();
    private final Queue<AsyncWork> lastEnqueued = new ArrayDeque<>();
    private final ReentrantLock runningHead = new ReentrantLock();
    private volatile @Nullable AsyncWork last;
    private @Nullable AsyncWork lastNotEnqueued;
    private volatile @Nullable Daemon worker;
    private volatile boolean stopped;

    CallQueue(Members members, IssueLock guard, CommunicatorStatus health, Backend backend) {
        this.guard = guard;
        this.health = health;
        this.backend = backend;
        comparer = health.job.facts.comparesCalls() ? new CallComparer(members, health, backend) : null;
        health.stallHints = backend::explainStall;
    }

    void runBlocking(Request[] requests) {
        drain();
        followDefaultStream(requests);
        health.issue(requests);
        if (!execute(requests, null)) {
            throw health.report();
        }
    }

    AsyncWork submit(Request[] requests, OptionalLong stream) {
        if (stream.isPresent()) {
            backend.checkStream(stream.getAsLong());
        }
        int retained = 0;
        try {
            for (; retained < requests.length; retained++) {
                requests[retained].retain();
            }
            if (stream.isEmpty()) {
                followDefaultStream(requests);
            }
            return stream.isPresent() && comparer != null ? runAfter(stream, requests) : start(requests, stream);
        } catch (RuntimeException | Error e) {
            for (int i = 0; i < retained; i++) {
                requests[i].release();
            }
            throw e;
        }
    }

    /** Waits for all asynchronous work, and throws if the communicator has failed. */
    void drain() {
        AsyncWork task = last;
        if (task != null) {
            await(task);
            last = task.isFinished() ? null : task;
        }
        health.requireAlive();
    }

    /** Returns when the task has finished, or when the communicator has failed and the task is stuck. */
    void await(AsyncWork task) {
        Backoff backoff = new Backoff();
        while (!task.isFinished() && !health.isStuck()) {
            if (runHeadUnless(task)) {
                continue;
            }
            if (Thread.currentThread().isInterrupted()) {
                health.fail("was interrupted while waiting for " + CallMonitor.describe(task.requests), null);
            }
            backend.assist();
            long nanos = backoff.yieldOrSleepNanos();
            if (nanos > 0) {
                task.sleep(nanos);
            }
        }
    }

    void assist() {
        backend.assist();
    }

    /** Finishes all work and ends the worker. Returns false if something is stuck in the back end. */
    boolean stop() {
        AsyncWork task = last;
        if (task != null) {
            await(task);
        }
        stopped = true;
        Daemon thread = worker;
        LockSupport.unpark(thread);
        boolean idle = task == null || task.isFinished();
        if (idle && thread != null) {
            thread.awaitEnd(WORKER_END_NANOS);
        }
        return idle;
    }

    /** Whether work has failed that the program has not been told of. */
    boolean hasUnreportedFailure() {
        AsyncWork task = last;
        return task != null && !task.isSettled() && !health.isReported();
    }

    /** Makes the failure the communicator's, and stops the back end. */
    JcclException fail(Throwable error) {
        health.fail(error);
        backend.abort();
        return health.report();
    }

    private void followDefaultStream(Request[] requests) {
        try {
            backend.followDefaultStream(requests);
        } catch (JcclException e) {
            throw fail(e);
        }
    }

    private AsyncWork start(Request[] requests, OptionalLong stream) {
        if (worker == null) {
            worker = Daemon.start("worker", this::work);
        }
        // Only work that is already on the stream can be followed there.
        if (stream.isPresent() && lastNotEnqueued != null) {
            await(lastNotEnqueued);
        }
        health.requireAlive();
        boolean onStream = stream.isPresent()
                || (comparer == null
                        && (lastNotEnqueued == null || lastNotEnqueued.isFinished())
                        && backend.enqueuesAtOnce(requests));
        if (onStream && lastEnqueued.size() == MAX_ENQUEUED) {
            await(lastEnqueued.remove());
            health.requireAlive();
        }
        health.issue(requests);
        AsyncWork task = new AsyncWork(this, guard, health, requests, onStream ? enqueue(requests, stream) : null);
        if (onStream) {
            lastEnqueued.add(task);
        }
        lastNotEnqueued = onStream ? null : task;
        for (Request request : requests) {
            if (request.sendBuffer != null) {
                request.sendBuffer.ownership.usedBy(task, request.send);
            }
            if (request.recvBuffer != null) {
                request.recvBuffer.ownership.usedBy(task, request.recv);
            }
        }
        last = task;
        queue.add(task);
        LockSupport.unpark(worker);
        return task;
    }

    /** Comparing calls takes a wait on the host, so calls on a stream then wait for it and run to their end. */
    private AsyncWork runAfter(OptionalLong stream, Request[] requests) {
        start(new Request[0], stream).join();
        AsyncWork task = start(requests, OptionalLong.empty());
        await(task);
        return task;
    }

    private Backend.Enqueued enqueue(Request[] requests, OptionalLong stream) {
        health.issuing.begin(requests);
        try {
            return backend.enqueue(requests, stream, health.issuing);
        } catch (RuntimeException | Error e) {
            throw fail(e);
        } finally {
            health.issuing.end();
        }
    }

    private void work() {
        while (!stopped) {
            boolean ran;
            runningHead.lock();
            try {
                ran = runHead();
            } finally {
                runningHead.unlock();
            }
            // Waiting for the lock may have used up the wake-up from stop().
            if (!ran && !stopped) {
                LockSupport.park(this);
            }
        }
    }

    /** Runs the head of the queue if no other thread is doing so, unless the awaited task has just finished. */
    private boolean runHeadUnless(AsyncWork awaited) {
        if (!runningHead.tryLock()) {
            return false;
        }
        try {
            return awaited.isFinished() || runHead();
        } finally {
            runningHead.unlock();
        }
    }

    private boolean runHead() {
        AsyncWork task = queue.poll();
        if (task == null) {
            return false;
        }
        boolean succeeded = false;
        try {
            if (health.isAlive()) {
                succeeded = execute(task.requests, task.enqueued);
            } else if (task.enqueued != null) {
                backend.abort();
                task.enqueued.discard();
            }
            for (Request request : task.requests) {
                request.release();
            }
        } catch (JcclException e) {
            // Freeing a buffer that was closed meanwhile has failed, and there is no caller to throw to.
            health.fail(e);
        } finally {
            task.finish(succeeded);
        }
        return true;
    }

    private boolean execute(Request[] requests, Backend.@Nullable Enqueued enqueued) {
        CallMonitor running = health.running;
        running.begin(requests);
        try {
            if (enqueued != null) {
                enqueued.await(running);
            } else if (comparer != null) {
                running.checkDepartures();
                comparer.run(requests, running);
            } else {
                running.checkDepartures();
                backend.run(requests, running);
            }
            return true;
        } catch (RuntimeException | Error e) {
            health.fail(e);
            backend.abort();
            return false;
        } finally {
            running.end();
        }
    }
}
