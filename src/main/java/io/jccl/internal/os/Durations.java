package io.jccl.internal.os;

import java.math.BigDecimal;

/** Writes durations for people. */
public final class Durations {
    private Durations() {}

    /** For example "500 ms", "2.5 s" or "600 s". */
    public static String format(long nanos) {
        boolean small = nanos < 1_000_000_000L;
        return BigDecimal.valueOf(nanos, small ? 6 : 9).stripTrailingZeros().toPlainString() + (small ? " ms" : " s");
    }
}
