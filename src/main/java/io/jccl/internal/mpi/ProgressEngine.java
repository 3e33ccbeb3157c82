package io.jccl.internal.mpi;

import io.jccl.JcclException;
import io.jccl.internal.os.Daemon;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * Makes all of this process's MPI calls for JCCL, one at a time.
 *
 * <p>Any thread may queue an operation, but below {@code MPI_THREAD_MULTIPLE} only the program's threads may call MPI.
 * So operations are started and tested by whichever permitted thread polls next, for whichever communicator.
 */
final class ProgressEngine {
    /** MPI may report a send complete while still holding its bytes, which then move only inside a later call. */
    private static final long AFTERCARE_NANOS = 10_000_000_000L;

    private final Mpi mpi;
    private final boolean anyThread;
    private final boolean startedByUs;
    private final ReentrantLock lock = new ReentrantLock();
    private final Queue<QueuedRequest> queued = new ConcurrentLinkedQueue<>();
    private final List<QueuedRequest> running = new ArrayList<>();
    private long lastStartNanos = System.nanoTime();
    private boolean finished;
    private volatile boolean anyRunning;
    private volatile @Nullable Thread lastStarter;

    ProgressEngine(Mpi mpi, boolean startedByUs) {
        this.mpi = mpi;
        this.anyThread = mpi.allowsAnyThread();
        this.startedByUs = startedByUs;
    }

    QueuedRequest queue(QueuedRequest operation) {
        queued.add(operation);
        return operation;
    }

    /** Starts and tests operations, if this thread may and no other is doing so. With none, it pokes that communicator. */
    void poll(MpiChannel channel) {
        if (!tryEnter()) {
            return;
        }
        try {
            boolean live = isLive();
            for (QueuedRequest next = queued.poll(); next != null; next = queued.poll()) {
                running.add(next);
                lastStartNanos = System.nanoTime();
                lastStarter = Thread.currentThread();
                if (live) {
                    next.start();
                }
            }
            if (!live) {
                running.forEach(operation -> operation.fail(new JcclException("MPI has been finalized")));
                running.clear();
            } else if (!running.isEmpty()) {
                running.removeIf(QueuedRequest::test);
            } else if (needsPoke()) {
                channel.poke();
            }
        } finally {
            anyRunning = !running.isEmpty();
            lock.unlock();
        }
    }

    boolean allowsAnyThread() {
        return anyThread;
    }

    boolean isBusy() {
        return anyRunning || !queued.isEmpty();
    }

    boolean concernsThisThread() {
        return anyThread || isBusy() || Thread.currentThread().equals(lastStarter);
    }

    /** Queues a call that does not wait and whose result nobody needs. */
    void queueCall(Runnable call) {
        queue(new QueuedRequest(() -> false, () -> {
            call.run();
            return () -> true;
        }));
    }

    void finish() {
        lock.lock();
        try {
            if (isLive()) {
                finished = true;
                mpi.finish();
            }
        } finally {
            lock.unlock();
        }
    }

    private boolean tryEnter() {
        return (anyThread || !Daemon.isCurrent()) && lock.tryLock();
    }

    private boolean isLive() {
        return !finished && !mpi.isFinalized();
    }

    /** An idle background thread keeps out of an MPI that the program could be finalizing at this moment. */
    private boolean needsPoke() {
        return !Daemon.isCurrent() || (startedByUs && System.nanoTime() - lastStartNanos < AFTERCARE_NANOS);
    }
}
