package io.jccl.instrumented;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.testing.Job;
import io.jccl.testing.Overlapped;
import org.junit.jupiter.api.Test;

/** Costs that must grow no faster than the work. They are counted, since a clock would also measure the machine's load. */
@Overlapped
class OperationCountsIT {
    @Test
    void tenTimesTheRoundsTakeAboutTenTimesTheOperations() {
        String output = Job.main(InstrumentingLoader.class, OperationCounts.class.getName())
                .env("JCCL_BACKEND", "host")
                .env("JCCL_SOCKET_IFNAME", "lo")
                .run()
                .succeeded();
        for (String pattern : new String[] {
            "slices",
            "wrappers",
            "sharedReads",
            "chain",
            "groupOfAllReduces",
            "groupOfSends",
            "planOfAllReduces",
            "planOfSends",
            "messagesFirst",
            "receivesFirst",
            "anyTag",
            "cancels"
        }) {
            long few = operations(output, pattern + " " + OperationCounts.FEW + " ");
            long many = operations(output, pattern + " " + OperationCounts.MANY + " ");
            assertThat(few).as(output).isGreaterThan(OperationCounts.FEW);
            assertThat(many).as("%s in:%n%s", pattern, output).isLessThan(14 * few);
        }
    }

    private static long operations(String output, String start) {
        String found =
                output.lines().filter(line -> line.startsWith(start)).findAny().orElseThrow();
        return Long.parseLong(found.substring(start.length()));
    }
}
