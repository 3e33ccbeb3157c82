package io.jccl.internal.bootstrap.settings;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.internal.bootstrap.Mutations;
import io.jccl.internal.bootstrap.launcher.FakeProcess;
import io.jccl.internal.bootstrap.settings.Environment.Value;
import io.jccl.internal.os.Durations;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TimeoutParsingTest {
    private static final List<String> UNITS = List.of("ms", "", "s", "m", "h", "MS", " s");
    private static final List<Long> UNIT_MICROS =
            List.of(1_000L, 1_000_000L, 1_000_000L, 60_000_000L, 3_600_000_000L, 1_000L, 1_000_000L);

    @Test
    void anyAmountOfAnyUnitIsExact() {
        Random random = new Random(5);
        for (int round = 0; round < 2000; round++) {
            long thousandths = 1L + random.nextInt(100_000_000);
            int unit = random.nextInt(UNITS.size());
            String text =
                    String.format(Locale.ROOT, "%d.%03d%s", thousandths / 1000, thousandths % 1000, UNITS.get(unit));
            assertThat(parse(text)).as(text).isEqualTo(Duration.ofNanos(thousandths * UNIT_MICROS.get(unit)));
        }
    }

    @Test
    void damagedTextIsRefusedByNameOrGivesTimeThatFitsNanoseconds() {
        Mutations.assertRefusedOrSound(
                6,
                (round, random) ->
                        (random.nextLong() >>> (1 + random.nextInt(63))) + UNITS.get(random.nextInt(UNITS.size())),
                text -> {
                    assertThat(parse(text).toNanos()).as(text).isPositive();
                    assertThat(text).matches("(?i)[0-9][0-9.]* ?[mhs]*");
                },
                "JCCL_TIMEOUT",
                "a duration above zero");
    }

    @ParameterizedTest
    @ValueSource(strings = {"none", "NONE", "None"})
    void noneLiftsTheLimitOfCallsButNotOfStartUp(String text) {
        long nanos = Settings.resolve(Choices.NONE, FakeProcess.environment("JCCL_TIMEOUT=" + text))
                .timeoutNanos();

        assertThat(nanos).isEqualTo(Durations.NO_TIMEOUT_NANOS);
        assertThat(Duration.ofNanos(Durations.orDefault(nanos))).hasMinutes(10);
    }

    private static Duration parse(String text) {
        return Settings.duration(new Value("JCCL_TIMEOUT", text));
    }
}
