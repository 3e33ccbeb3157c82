package io.jccl.internal.bootstrap;

import io.jccl.JcclException;
import io.jccl.internal.os.Daemon;
import io.jccl.internal.spi.Deadline;
import io.jccl.internal.spi.Helper;
import io.jccl.store.Store;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;

/**
 * Runs requests to a store on helper threads. A store knows nothing of deadlines and may be the program's own, so any
 * request may block; this way a wait costs one request, and the caller still notices an interrupt or a dead peer.
 */
final class StoreErrands {
    /** How long a helper that has been given up on may stay in the store. */
    private static final Duration LONGEST_WAIT = Duration.ofSeconds(10);

    private static final Duration AFTER_FAILURE = Duration.ofSeconds(2);

    private final Store store;
    private volatile boolean cancelled;
    private volatile boolean storeFailed;

    StoreErrands(Store store) {
        this.store = store;
    }

    /** Returns the errand's result. If the store or the deadline throws, no later wait will succeed. */
    <T> T run(Deadline deadline, Callable<T> errand) {
        try {
            return Helper.call("store", deadline, () -> {
                try {
                    return errand.call();
                } catch (RuntimeException e) {
                    storeFailed = !cancelled;
                    throw new JcclException(
                            e instanceof JcclException ? String.valueOf(e.getMessage()) : "the store threw " + e, e);
                }
            });
        } catch (JcclException e) {
            cancelled = true;
            throw storeFailed ? deadline.explain(e) : e;
        }
    }

    /** Gives an errand a moment, even past the deadline, to make the best of a failure that is already certain. */
    void runAfterFailure(Runnable errand) {
        Daemon.start("store", () -> attempt(errand)).awaitEnd(AFTER_FAILURE.toNanos());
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

    /** Makes requests whose failure changes nothing for this rank. */
    static void attempt(Runnable requests) {
        try {
            requests.run();
        } catch (RuntimeException expected) {
            // The store may be gone with the rank that served it.
        }
    }
}
