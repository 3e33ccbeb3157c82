package io.jccl.internal.job.trace;

import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.function.LongSupplier;
import java.util.function.Supplier;

/** Relates the wall clock, which ranks share, to the monotonic one, which times their calls. */
final class Clocks {
    private static final int READINGS = 10;

    private Clocks() {}

    /** A thread may lose milliseconds between reading the two, so this takes the quickest of several readings. */
    static long nanosAt(Instant moment, LongSupplier monotonic, Supplier<Instant> wall) {
        long shortest = Long.MAX_VALUE;
        long result = 0;
        for (int i = 0; i < READINGS; i++) {
            long before = monotonic.getAsLong();
            Instant now = wall.get();
            long taken = monotonic.getAsLong() - before;
            if (taken < shortest) {
                shortest = taken;
                result = before + taken / 2 - moment.until(now, ChronoUnit.NANOS);
            }
        }
        return result;
    }
}
