package io.jccl.internal.job.trace;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Instant;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ClocksTest {
    private static final Instant BOOT = Instant.parse("2026-01-01T00:00:00Z");

    private long nanos;
    private int readings;

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3, 4, 29, 30})
    void aPauseBeforeAnyOneReadingDoesNotShiftTheResult(int pausedReading) {
        long result = Clocks.nanosAt(
                BOOT.plusNanos(12_345), () -> read(pausedReading), () -> BOOT.plusNanos(read(pausedReading)));
        assertThat(result).isEqualTo(12_345);
    }

    private long read(int pausedReading) {
        nanos += ++readings == pausedReading ? 5_000_000 : 30;
        return nanos;
    }
}
