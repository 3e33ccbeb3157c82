package io.jccl.faults;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.faults.Mismatches.Program;
import io.jccl.testing.Job;
import io.jccl.testing.Outcome;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** How a mismatch on emulated NCCL comes to light where no call of its own ranks would show it. No launcher helps. */
class MismatchesIT {
    private static final String SHORT_RECEIVE =
            "rank 1 called send (8 x INT32, to rank 2) but rank 2 called recv (4 x INT32, from rank 1)";

    @TempDir
    Path folder;

    private Notes notes;

    @BeforeEach
    void makeNotes() {
        notes = new Notes(folder);
    }

    @Test
    void spoiledDataIsNotPassedOnToAThirdRank() {
        run(Program.FORWARD, false).forEach(Outcome::succeeded);

        assertThat(told()).allMatch(text -> text.endsWith("but rank 1 called recv (4 x INT32, from rank 0)"));
    }

    @Test
    void aMismatchThatHangsBetweenMachinesIsReportedWithinTwoSeconds() {
        run(Program.HANG, true).forEach(Outcome::succeeded);

        assertThat(told())
                .allMatch(text -> text.endsWith("at call #2 the ranks' calls do not match: rank 0 called allReduce"
                        + " (4 x INT32, SUM) but rank 2 called allReduce (4 x INT32, MAX)"));
        assertThat(notes.between("calling.2", "told.2")).isLessThan(Duration.ofSeconds(2));
    }

    @Tag("slow")
    @Test
    void theLastCloseThrowsAlthoughRankZeroLeftFirst() {
        run(Program.CLOSE_AFTER_RANK_ZERO, true);

        assertThat(told()).anyMatch(text -> text.endsWith(SHORT_RECEIVE));
    }

    @Test
    void aProgramThatNeverClosesStillExitsWithAFailure() {
        assertThat(run(Program.EXIT_AFTER_RANK_ZERO, true))
                .anySatisfy(outcome -> assertThat(outcome.failed()).contains(SHORT_RECEIVE));
    }

    @Tag("slow")
    @Test
    void theSameProgramWithMatchingCallsExitsQuietly() {
        assertThat(run(Program.MATCH_AFTER_RANK_ZERO, true))
                .allSatisfy(outcome -> assertThat(outcome.succeeded()).doesNotContain("JCCL: "));
    }

    @Tag("slow")
    @Test
    void aJobThatCannotCompareBetweenMachinesDoesNotStart() {
        Job job =
                Cluster.program(Mishaps.class, notes, Mishaps.Program.FIREWALL).env("JCCL_TIMEOUT", "10s");

        assertThat(Cluster.onEmulatedGpus(job.twoHosts("1+1"), 2).run().failed())
                .contains("init failed: rank 1 could not reach the control link at 10.78.0.1 port ")
                .contains("NCCL's calls are compared between machines over that link");
    }

    private List<String> told() {
        return Stream.of("told.0", "told.1", "told.2").map(notes::text).toList();
    }

    private List<Outcome> run(Program program, boolean apart) {
        try (Cluster cluster = Cluster.withoutLauncher(3, rank -> {
            Job job = Cluster.program(Mismatches.class, notes, program).env("JCCL_EMULATOR_ABORT_MS", "0");
            if (apart) {
                job.env("NCCL_HOSTID", "host" + rank)
                        .under("unshare", "--pid", "--fork", "--mount-proc", "--kill-child");
            }
            return Cluster.onEmulatedGpus(job, 3).limit(Duration.ofSeconds(45));
        })) {
            return cluster.awaitAll();
        }
    }
}
