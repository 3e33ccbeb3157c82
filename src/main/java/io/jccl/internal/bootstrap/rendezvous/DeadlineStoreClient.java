package io.jccl.internal.bootstrap.rendezvous;

import io.jccl.JcclException;
import io.jccl.internal.os.Daemon;
import io.jccl.internal.spi.BlockingCallRunner;
import io.jccl.internal.spi.Deadline;
import io.jccl.internal.spi.Failure;
import io.jccl.store.Store;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import java.util.concurrent.Executors;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Runs requests to a store on a helper thread. A store knows nothing of deadlines and may be the program's own, so any
 * request may block; this way a wait costs one request, and the caller still notices an interrupt or a dead peer.
 */
final class DeadlineStoreClient {
    /** How long a helper that has been given up on may stay in the store. */
    private static final Duration LONGEST_WAIT = Duration.ofSeconds(10);

    private static final Duration AFTER_FAILURE = Duration.ofSeconds(2);

    /** Ranks may be threads, and a thousand that each woke every few milliseconds would starve the store. */
    private static final long CHECK_MILLIS = 200;

    private final Store store;
    private final BlockingQueue<Runnable> queue = new LinkedBlockingQueue<>();
    private volatile boolean cancelled;
    private volatile boolean storeFailed;
    private boolean closed;

    DeadlineStoreClient(Store store) {
        this.store = store;
        Daemon.start("store", this::work);
    }

    /** Returns the errand's result. If the store or the deadline throws, no later wait will succeed. */
    <T> T run(Deadline deadline, Callable<T> errand) {
        try {
            return call(deadline, () -> {
                try {
                    return errand.call();
                } catch (RuntimeException e) {
                    storeFailed = !cancelled;
                    throw e instanceof JcclException known
                            ? Failure.reworded(known, String.valueOf(e.getMessage()))
                                    .toException(e)
                            : new JcclException("the store threw " + e, e);
                }
            });
        } catch (JcclException e) {
            cancelled = true;
            // A silent store is a wait like any other, and the control link's report of it names the rank.
            while (storeFailed && isSilence(e) && deadline.reportsRanks()) {
                deadline.check();
                LockSupport.parkNanos(CHECK_MILLIS * 1_000_000);
            }
            throw storeFailed ? deadline.explain(e) : e;
        }
    }

    /**
     * Runs a rank's last errand. Rank 0 may close the store and exit the moment that it sees the request, before the
     * answer is back, so only an interrupt counts as a failure.
     */
    void runToPart(Deadline deadline, Runnable errand) {
        try {
            call(deadline, Executors.callable(errand));
        } catch (RuntimeException e) {
            if (Thread.currentThread().isInterrupted()) {
                throw e;
            }
        }
    }

    /** Gives an errand a moment, even past the deadline, to make the best of a failure that is already certain. */
    void runAfterFailure(Runnable errand) {
        // The task keeps any exception to itself: the store may be gone with the rank that served it.
        Daemon.start("store", new FutureTask<>(errand, true)).awaitEnd(AFTER_FAILURE.toNanos());
    }

    /** Whether it was the store that threw, and not the deadline. */
    boolean storeFailed() {
        return storeFailed;
    }

    /** Waits for a key, within an errand, for as long as its caller does. */
    byte[] await(String key) {
        while (!cancelled) {
            long start = System.nanoTime();
            try {
                byte[] value = store.get(key, LONGEST_WAIT);
                if (!cancelled) {
                    return value;
                }
            } catch (JcclException e) {
                // A timeout and a failure are of one class, but only a timeout takes its time.
                if (System.nanoTime() - start < LONGEST_WAIT.toNanos() / 2) {
                    throw e;
                }
            }
        }
        throw new CancellationException();
    }

    /** Waits for a key within {@link #runAfterFailure}. */
    byte[] awaitBriefly(String key) {
        return store.get(key, AFTER_FAILURE);
    }

    /** Lets the helper go once it is out of the store. */
    void close() {
        cancelled = true;
        queue.add(() -> closed = true);
    }

    private static boolean isSilence(@Nullable Throwable error) {
        return error != null && (error instanceof SocketTimeoutException || isSilence(error.getCause()));
    }

    private <T> T call(Deadline deadline, Callable<T> errand) {
        FutureTask<T> task = new FutureTask<>(errand);
        queue.add(task);
        return BlockingCallRunner.await(task, CHECK_MILLIS, deadline);
    }

    private void work() {
        try {
            while (!closed) {
                queue.take().run();
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
