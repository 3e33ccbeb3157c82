package io.jccl.faults;

import static io.jccl.faults.MailboxScenarios.RANKS;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import io.jccl.faults.TcpHosts.Layout;
import io.jccl.testing.Job;
import io.jccl.testing.Outcome;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What the ranks of {@link MailboxScenarios} see. The contract suite has the failures that a split can play. */
class MailboxIT {
    enum Setup {
        HOST,
        HOST_OVER_TCP,
        HOST_OVER_MPI,
        EMULATED,
        /** NCCL needs no transport, so the mailbox opens the first. */
        EMULATED_OVER_TCP;

        boolean nccl() {
            return name().startsWith("EMULATED");
        }

        boolean tcp() {
            return name().endsWith("TCP");
        }

        boolean mpi() {
            return name().endsWith("MPI");
        }
    }

    private static final Duration AT_ONCE = Duration.ofSeconds(2);

    @TempDir
    Path folder;

    private Notes notes;

    @ParameterizedTest
    @EnumSource(names = "HOST")
    void mailboxesOpenIdleAndEnd(Setup setup) throws IOException {
        notes = new Notes(Files.createDirectory(folder.resolve("notes")));
        try (TcpHosts hosts = setup.tcp()
                        ? new TcpHosts(Layout.TWO_AND_TWO, Files.createDirectory(folder.resolve("hosts")))
                        : null;
                Cluster cluster = start(setup, hosts)) {
            List<Outcome> outcomes = cluster.awaitAll();
            for (int i = 0; i < outcomes.size(); i++) {
                assertThat(outcomes.get(i).status()).as(cluster.output()).isEqualTo(i == 2 ? 128 + 9 : 0);
            }
            assertThat(cluster.output()).doesNotContain("Exception").doesNotContainPattern("gpu emulator: (?!leaked)");
        }
        theTraceHasAPairOfEventsForEachSendAndReceive();
        theFirstMailboxMayBeASplits(setup);
        anIdleMailboxCostsUnderAHundredthOfACore(setup);
        ranksCloseWithUnreceivedSendsAfterRank0HasLeft(setup);
        aRankThatExitsHasLeftButItsMessagesRemain();
        itsOtherThreadsAreToldThatItIsExiting();
        if (!setup.mpi()) {
            aDeadSenderIsNamedAtOnce(setup);
        }
    }

    @Tag("slow")
    @ParameterizedTest
    @EnumSource(names = "HOST", mode = EnumSource.Mode.EXCLUDE)
    void inTheOtherSetups(Setup setup) throws IOException {
        mailboxesOpenIdleAndEnd(setup);
    }

    @Tag("slow")
    @Test
    void aJobsLastFramesNeverReachTheNextJobOverMpi() {
        Job.main(JobsInARow.class)
                .env("JCCL_SOCKET_IFNAME", "net0")
                .twoHosts("2+2")
                .run()
                .succeeded();
    }

    private Cluster start(Setup setup, TcpHosts hosts) {
        if (setup.mpi()) {
            // One scenario fails a world, after which JCCL does not finalize MPI.
            return Cluster.of(job(setup)
                    .env("OMPI_MCA_orte_allowed_exit_without_sync", "1")
                    .env("JCCL_SOCKET_IFNAME", "net0")
                    .twoHosts("2+2"));
        }
        return hosts == null
                ? Cluster.withoutLauncher(RANKS, rank -> job(setup))
                : Cluster.withoutLauncher(RANKS, hosts.address(), rank -> hosts.place(rank, job(setup))
                        .withoutEnv("JCCL_TRANSPORT")
                        .env("NCCL_SOCKET_IFNAME", "net0"));
    }

    /** A launcher would end the job as soon as a rank is killed. The fault matrix has that case. */
    private Job job(Setup setup) {
        Job job = Cluster.program(MailboxScenarios.class, notes, !setup.mpi());
        return setup.nccl() ? Cluster.onEmulatedGpus(job, RANKS) : job;
    }

    private void theTraceHasAPairOfEventsForEachSendAndReceive() throws IOException {
        Trace trace = Trace.in(notes.folder().resolve("trace"));
        Collection<List<JsonObject>> pairs = trace.events().stream()
                .filter(event -> event.get("name").getAsString().startsWith("mailbox "))
                .collect(Collectors.groupingBy(event -> event.get("pid") + " " + event.get("id")))
                .values();
        assertThat(pairs).hasSize(7 * RANKS).allSatisfy(pair -> {
            assertThat(pair).map(event -> event.get("ph").getAsString()).containsExactly("b", "e");
            assertThat(pair).map(event -> event.get("ts").getAsDouble()).isSorted();
            assertThat(pair.get(1).get("name")).isEqualTo(pair.get(0).get("name"));
        });
        for (int rank = 0; rank < RANKS; rank++) {
            int pid = rank;
            assertThat(pairs)
                    .map(pair -> pair.get(0))
                    .filteredOn(event -> event.get("pid").getAsInt() == pid)
                    .map(event -> event.get("name").getAsString())
                    .containsExactlyInAnyOrder(
                            "mailbox probe",
                            "mailbox send",
                            "mailbox send",
                            "mailbox send",
                            "mailbox recv",
                            "mailbox recv",
                            "mailbox recv");
        }
    }

    private void theFirstMailboxMayBeASplits(Setup setup) {
        List<String> heard = List.of("[2, 3]", "[3, 0]", "[3, 0, 1]", "[2, 1, 2]");
        String place = (setup.nccl() ? " on NCCL" : " on HOST") + ", one of " + (setup.tcp() || setup.mpi() ? 2 : 4);
        for (int rank = 0; rank < RANKS; rank++) {
            assertThat(notes.text("heard." + rank)).isEqualTo(heard.get(rank) + place);
        }
    }

    private void anIdleMailboxCostsUnderAHundredthOfACore(Setup setup) {
        for (int rank = 0; rank < RANKS; rank++) {
            double percent = Double.parseDouble(notes.text("idle." + rank));
            System.out.printf("measured: %s, rank %d idles at %.2f%% of a core%n", setup, rank, percent);
            assertThat(percent)
                    .as("percent of a core, from %s", notes.text("idleThreads." + rank))
                    .isLessThan(1);
        }
    }

    private void ranksCloseWithUnreceivedSendsAfterRank0HasLeft(Setup setup) {
        for (int rank = 1; rank < RANKS; rank++) {
            assertAtOnce(setup + ", a close after rank 0's", "closing." + rank, "closed." + rank);
        }
    }

    private void aRankThatExitsHasLeftButItsMessagesRemain() {
        for (int rank = 0; rank < 3; rank++) {
            assertThat(notes.text("farewell." + rank)).isEqualTo("[42]");
            assertThat(notes.text("exit." + rank)).startsWith("RANK_LEFT [3] ");
        }
        assertThat(notes.text("unfinished.2")).startsWith("RANK_LEFT [3] ").endsWith("exited during a mailbox send");
        // The exit first gives that send a second.
        assertThat(notes.between("exit", "unfinished.2")).isLessThan(AT_ONCE.plusSeconds(1));
    }

    private void itsOtherThreadsAreToldThatItIsExiting() {
        for (String note : List.of("withdrawn.3", "late.3")) {
            assertThat(notes.text(note)).startsWith("RANK_LEFT [3] ").contains("is exiting");
        }
    }

    private void aDeadSenderIsNamedAtOnce(Setup setup) {
        for (int rank = 0; rank < 2; rank++) {
            assertThat(notes.text("kill." + rank)).matches("RANK_DIED \\[2] rank 2 \\(.*\\) died.*");
            assertAtOnce(setup + ", naming a dead sender", "kill", "kill." + rank);
        }
    }

    private void assertAtOnce(String what, String earlier, String later) {
        Duration took = notes.between(earlier, later);
        System.out.println("measured: " + what + ": " + took.toMillis() + " ms");
        assertThat(took).as(what).isLessThan(AT_ONCE);
    }
}
