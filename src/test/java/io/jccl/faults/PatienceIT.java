package io.jccl.faults;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.faults.Mishaps.Program;
import io.jccl.internal.os.Host;
import io.jccl.testing.Job;
import java.nio.file.Path;
import java.time.Duration;
import java.util.stream.Collectors;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** No alarm about a rank that is only slow. */
@Tag("slow")
class PatienceIT {
    private Notes notes;

    @BeforeEach
    void makeNotes(@TempDir Path folder) {
        notes = new Notes(folder);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 2})
    void aRankStoppedForTwentySecondsRaisesNoAlarm(int rank) {
        try (Cluster cluster =
                Cluster.of(dawdler(rank).env("JCCL_TIMEOUT", "60s").mpirun(3))) {
            whileStopped(cluster, rank, () -> Ranks.sleep(20_000));
            assertThat(cluster.await(0).succeeded()).isEmpty();
            assertThat(notes.text("told.1")).isEqualTo("3");
        }
    }

    @Test
    void eightRanksOnTwoCoresCollectGarbageForFiveMinutesWithNoAlarm() {
        int seconds = Integer.getInteger("jccl.test.seconds", 300);
        Job job = Cluster.program(Mishaps.class, notes, Program.CHURN, seconds)
                .jvm("-Xmx96m")
                .mpirun(8)
                .under("taskset", "-c", twoCores())
                .limit(Duration.ofSeconds(seconds).plusMinutes(3));
        assertThat(job.run().succeeded()).isEmpty();
        assertThat(notes.text("told.7")).isEqualTo(notes.text("told.0"));
    }

    private static String twoCores() {
        return Host.allowedCores().stream().limit(2).mapToObj(String::valueOf).collect(Collectors.joining(","));
    }

    private Job dawdler(int late) {
        return Cluster.program(Mishaps.class, notes, Program.DAWDLE, late);
    }

    private void whileStopped(Cluster cluster, int rank, Runnable wait) {
        cluster.awaitNote(notes, "ready." + rank);
        long pid = Long.parseLong(notes.text("pid." + rank));
        Ranks.signal("STOP", pid);
        wait.run();
        notes.write("go", "");
        Ranks.signal("CONT", pid);
    }
}
