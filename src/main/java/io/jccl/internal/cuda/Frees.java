package io.jccl.internal.cuda;

import io.jccl.internal.os.Backoff;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Decides when this process frees GPU and pinned memory.
 *
 * <p>Freeing may wait for every kernel on the device and on its peers. If one is waiting for a rank that in turn waits for
 * this thread's next call, that is a deadlock with no deadline. So frees are put off while anything holds them.
 */
public final class Frees {
    private static final int FREEING = 1;
    private static final int HOLD = 2;

    /** {@link #HOLD} for each hold, plus {@link #FREEING} while a free runs. */
    private static final AtomicInteger STATE = new AtomicInteger();

    private static final Queue<Runnable> DUE = new ConcurrentLinkedQueue<>();

    private Frees() {}

    /** Puts off frees until {@link #endHold}, because a kernel that depends on other ranks is about to run. */
    public static void hold() {
        if ((STATE.addAndGet(HOLD) & FREEING) != 0) {
            Backoff backoff = new Backoff();
            while ((STATE.get() & FREEING) != 0) {
                backoff.rest();
            }
        }
    }

    /** A hold that does not wait for a free in progress, which may itself be waiting for the caller to stop a kernel. */
    static void holdLaterOnes() {
        STATE.addAndGet(HOLD);
    }

    public static void endHold() {
        STATE.addAndGet(-HOLD);
        runDue();
    }

    /** Runs a free now if it may, and otherwise at the end of the last hold. */
    static void request(Runnable free) {
        DUE.add(free);
        runDue();
    }

    private static void runDue() {
        while (!DUE.isEmpty() && STATE.compareAndSet(0, FREEING)) {
            try {
                Runnable free = DUE.poll();
                if (free != null) {
                    free.run();
                }
            } finally {
                STATE.addAndGet(-FREEING);
            }
        }
    }
}
