package io.jccl.internal.communicator.mailbox;

import io.jccl.internal.host.messages.Bell;
import io.jccl.internal.os.Backoff;
import io.jccl.internal.transport.Transport;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * How the threads of one mailbox rest. They go by how long the mailbox has been quiet, not by how long each has waited, so a loop
 * on {@code tryAwait} costs as little as one long wait.
 */
final class Pacer {
    private static final int SPINS = 4_000;
    private static final long YIELD_NANOS = 500_000;
    private static final long MIN_SLEEP_NANOS = 50_000;

    /** It bounds how late a failure, or a message from another machine, is noticed. */
    private static final long MAX_SLEEP_NANOS = 100_000_000;

    private final Bell bell;
    private final @Nullable Transport transport;
    private final boolean crowded;

    /** The threads that may be using the bell. It is negative once the bell's memory is about to go. */
    private final AtomicInteger sleepers = new AtomicInteger();

    /** Set without a fence, since seeing it late only lengthens or shortens one rest. */
    private boolean active;

    private volatile long activeNanos = System.nanoTime();

    /** Takes a transport only if the mailbox spans machines. */
    Pacer(Bell bell, @Nullable Transport transport, boolean crowded) {
        this.bell = bell;
        this.transport = transport;
        this.crowded = crowded;
    }

    /** How many times a wait looks before its first rest. With more ranks than cores, spinning keeps the peer from running. */
    int spins() {
        return crowded ? 0 : transport == null ? SPINS : SPINS / 100;
    }

    void noteActivity() {
        active = true;
    }

    /** Wakes this rank's sleepers. It must not follow {@link #close}. */
    void wake() {
        bell.ring();
    }

    /** How long to sleep next, or 0 to yield instead. */
    long sleepNanos() {
        long now = System.nanoTime();
        if (active) {
            active = false;
            activeNanos = now;
        }
        long quietNanos = now - activeNanos;
        return quietNanos < YIELD_NANOS ? 0 : Math.max(MIN_SLEEP_NANOS, Math.min(quietNanos / 32, MAX_SLEEP_NANOS));
    }

    /**
     * Sleeps for about that long, or less if there is news. The caller then looks again.
     *
     * @param urgent whether a thread is waiting, and so should be woken by the network too
     */
    @SuppressWarnings("ThreadPriorityCheck") // With more ranks than cores, the peer needs this very core.
    void rest(long nanos, boolean urgent) {
        if (nanos == 0) {
            Thread.yield();
        } else if (Backoff.onVirtualThread()) {
            LockSupport.parkNanos(nanos);
        } else if (transport == null || !urgent || !transport.sleepUntilReady(nanos)) {
            sleepOnBell(nanos);
        }
    }

    /** Waits until no thread is using the bell, and keeps them from it. */
    void close() {
        Backoff backoff = new Backoff();
        while (sleepers.get() >= 0 && !sleepers.compareAndSet(0, Integer.MIN_VALUE)) {
            bell.ring();
            backoff.rest();
        }
    }

    private void sleepOnBell(long nanos) {
        try {
            if (sleepers.incrementAndGet() > 0) {
                bell.await(bell.set() ? nanos : Math.min(nanos, MIN_SLEEP_NANOS));
            }
        } finally {
            sleepers.decrementAndGet();
        }
    }
}
