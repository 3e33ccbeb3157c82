package io.jccl.testing;

import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** Waits, in real time, for what another thread or process is about to do. */
public final class Conditions {
    private static final Duration LIMIT = Duration.ofMinutes(2);
    private static final long MIN_PAUSE_NANOS = 100_000;
    private static final long MAX_PAUSE_NANOS = 5_000_000;

    private Conditions() {}

    public static void eventually(String what, BooleanSupplier condition) {
        long start = System.nanoTime();
        while (!condition.getAsBoolean()) {
            long waited = System.nanoTime() - start;
            if (waited > LIMIT.toNanos()) {
                throw new AssertionError("still waiting for " + what + " after " + LIMIT);
            }
            LockSupport.parkNanos(Math.max(MIN_PAUSE_NANOS, Math.min(waited / 8, MAX_PAUSE_NANOS)));
        }
    }
}
