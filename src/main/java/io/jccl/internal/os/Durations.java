package io.jccl.internal.os;

import java.math.BigDecimal;
import java.time.Duration;
import java.util.concurrent.TimeUnit;

/** Timeouts, and how durations are written for people. */
public final class Durations {
    /** A century is as good as for ever, and leaves room for arithmetic in nanoseconds. */
    public static final long MAX_TIMEOUT_NANOS = 36_500 * 86_400_000_000_000L;

    /** The timeout of {@code JCCL_TIMEOUT=none}. */
    public static final long NO_TIMEOUT_NANOS = MAX_TIMEOUT_NANOS + 1;

    public static final long DEFAULT_TIMEOUT_NANOS = 600_000_000_000L;

    private Durations() {}

    public static long timeoutNanos(Duration timeout) {
        return Math.min(TimeUnit.NANOSECONDS.convert(timeout), MAX_TIMEOUT_NANOS);
    }

    /** The timeout for starting and for exiting, which keep the default where calls have none. */
    public static long orDefault(long timeoutNanos) {
        return timeoutNanos == NO_TIMEOUT_NANOS ? DEFAULT_TIMEOUT_NANOS : timeoutNanos;
    }

    /** For example "500 ms", "2.5 s" or "600 s". */
    public static String format(long nanos) {
        boolean small = nanos < 1_000_000_000L;
        return BigDecimal.valueOf(nanos, small ? 6 : 9).stripTrailingZeros().toPlainString() + (small ? " ms" : " s");
    }
}
