package io.jccl.internal.communicator;

import io.jccl.internal.os.Daemon;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * The thread that runs a communicator's asynchronous work when no other thread waits for it.
 *
 * <p>Waking a thread costs ten times as much as a small call, and most calls are awaited at once. So the worker is not woken
 * for each call. While calls are being issued it looks at the queue every millisecond, and takes work that it has seen twice.
 * A program that has left work to it like that is computing meanwhile. From then on each call wakes it at once, until the
 * program again waits straight after issuing, several times in a row. With nothing issued, it sleeps.
 */
final class Worker {
    /** The queue, as the worker sees it. */
    interface Source {
        /** The next work, unless there is none or a thread is running it. */
        @Nullable
        Object untaken();

        /** Runs that work, and tells whether there was any. */
        boolean runNext();
    }

    private static final long LOOK_NANOS = 1_000_000;

    /** Work that is awaited within this was not meant to run in the background. */
    private static final long PROMPT_NANOS = 20_000;

    /** A loop may await some of its calls at once and overlap others. */
    private static final int PROMPT_AWAITS_IN_A_ROW = 8;

    private static final long END_NANOS = 1_000_000_000L;

    private final Source source;
    private volatile @Nullable Daemon thread;
    private volatile boolean stopped;
    private volatile boolean asleep;
    private volatile boolean issuedSinceLook;
    private volatile boolean urged;
    private volatile boolean wokenAtOnce;
    private volatile long wokenNanos;

    // Only hints, so a race between threads does no harm.
    private boolean awaitedPromptly;
    private int promptAwaits;

    Worker(Source source) {
        this.source = source;
    }

    /** Only the issuing thread calls it. */
    void startIfAbsent() {
        if (thread == null) {
            thread = Daemon.start("worker", this::work);
        }
    }

    /** Hears of new work in the queue. Work that is on a GPU's stream advances by itself, so the worker need not hurry. */
    void onIssue(boolean advancesByItself) {
        if (!issuedSinceLook) {
            issuedSinceLook = true;
        }
        if (wokenAtOnce && !advancesByItself) {
            promptAwaits = awaitedPromptly ? promptAwaits + 1 : 0;
            awaitedPromptly = false;
            urge();
            wokenNanos = System.nanoTime();
        } else if (asleep) {
            LockSupport.unpark(thread);
        }
    }

    /** Hears that a thread has begun to wait for work, which it would run itself. */
    void onAwait() {
        if (wokenAtOnce && System.nanoTime() - wokenNanos < PROMPT_NANOS) {
            awaitedPromptly = true;
            if (promptAwaits >= PROMPT_AWAITS_IN_A_ROW - 1) {
                wokenAtOnce = false;
                awaitedPromptly = false;
            }
        }
    }

    /** Hears that a waiting thread has run some work, and left the rest. */
    void onLeftOver(boolean advancesByItself) {
        if (asleep || urged || (wokenAtOnce && !advancesByItself)) {
            LockSupport.unpark(thread);
        }
    }

    /** Has it take the work at once, for a thread that wants the result but cannot run the work itself. */
    void urge() {
        urged = true;
        LockSupport.unpark(thread);
    }

    /** Ends the thread, and waits for that if it is not stuck in a call. */
    void stop(boolean idle) {
        stopped = true;
        Daemon running = thread;
        LockSupport.unpark(running);
        if (idle && running != null) {
            running.awaitEnd(END_NANOS);
        }
    }

    private void work() {
        Object seen = null;
        while (!stopped) {
            Object next = source.untaken();
            if (next == null) {
                rest();
            } else if (urged || next.equals(seen)) {
                wokenAtOnce |= !urged;
                urged = false;
                while (source.runNext()) {}
            } else {
                LockSupport.parkNanos(this, PROMPT_NANOS);
            }
            seen = next;
        }
    }

    private void rest() {
        if (issuedSinceLook) {
            issuedSinceLook = false;
            LockSupport.parkNanos(this, LOOK_NANOS);
            return;
        }
        // Whoever adds or leaves work does so first and then reads this. One side must see the other.
        asleep = true;
        if (source.untaken() == null) {
            LockSupport.park(this);
        }
        asleep = false;
    }
}
