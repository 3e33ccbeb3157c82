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

/** Long waits: the warning after a minute, and no alarm about a rank that is only slow. */
@Tag("slow")
class PatienceIT {
    private static final String WAITED = "JCCL: allReduce #2 (1 x INT64, SUM) has waited 60 s: ";

    private Notes notes;

    @BeforeEach
    void makeNotes(@TempDir Path folder) {
        notes = new Notes(folder);
    }

    @Test
    void oneWarningComesAfterAMinuteAndTheJobGoesOn() {
        try (Cluster cluster = Cluster.of(dawdler(3).env("JCCL_TIMEOUT", "10m").mpirun(4))) {
            cluster.awaitNote(notes, "ready.0");
            Ranks.sleep(55_000);
            assertThat(cluster.output()).isEmpty();
            Notes.await("the warning", () -> cluster.output().contains(WAITED));
            // By now any other rank would have added its own.
            Ranks.sleep(5000);
            notes.write("go", "");
            assertThat(cluster.await(0).succeeded())
                    .containsOnlyOnce("JCCL: ")
                    .contains(WAITED + "ranks 0-2 are in it; rank 3 (" + Cluster.HOST
                            + ") finished #1 and is at Solver.step(Solver.java:13)");
            assertThat(notes.text("told.0")).isEqualTo("4");
        }
    }

    @Test
    void theWarningComesThoughRankZeroIsStopped() {
        try (Cluster cluster = Cluster.of(dawdler(0).env("JCCL_TIMEOUT", "10m").mpirun(2))) {
            whileStopped(
                    cluster,
                    0,
                    () -> Notes.await("the warning", () -> cluster.output().contains(WAITED)));
            assertThat(cluster.await(0).succeeded()).contains("rank 0 (" + Cluster.HOST + ") is not answering");
            assertThat(notes.text("told.1")).isEqualTo("2");
        }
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
