package io.jccl.store;

import java.io.InterruptedIOException;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** A timeout that has started to run. */
final class Timeout {
    private final long startNanos = System.nanoTime();
    private final long timeoutNanos;

    Timeout(@Nullable Duration timeout) {
        if (timeout == null || timeout.isNegative()) {
            throw new IllegalArgumentException("timeout is " + timeout + "; it must be zero or more");
        }
        timeoutNanos = TimeUnit.NANOSECONDS.convert(timeout);
    }

    long remainingNanos() {
        return Math.max(0, timeoutNanos - (System.nanoTime() - startNanos));
    }

    boolean isOver() {
        return remainingNanos() == 0;
    }

    /** What is left, but no less than {@code least}. */
    Timeout atLeast(Duration least) {
        return remainingNanos() < least.toNanos() ? new Timeout(least) : this;
    }

    /** What is left, but no more than {@code most}. */
    Timeout atMost(Duration most) {
        return remainingNanos() > most.toNanos() ? new Timeout(most) : this;
    }

    /** Sleeps between two tries: for a tenth of the time spent so far, between 1 and 100 ms. */
    void pause() throws InterruptedIOException {
        long nanos = Math.min(Math.max((System.nanoTime() - startNanos) / 10, 1_000_000), 100_000_000);
        LockSupport.parkNanos(Math.min(nanos, remainingNanos()));
        checkInterrupt();
    }

    /** Leaves the thread's interrupt status set. */
    static void checkInterrupt() throws InterruptedIOException {
        if (Thread.currentThread().isInterrupted()) {
            throw new InterruptedIOException("the thread was interrupted");
        }
    }

    @Override
    public String toString() {
        BigDecimal seconds = BigDecimal.valueOf(timeoutNanos / 1_000_000, 3);
        return seconds.stripTrailingZeros().toPlainString() + " s";
    }
}
