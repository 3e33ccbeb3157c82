package io.jccl.faults;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.faults.NcclCorners.Program;
import io.jccl.testing.Job;
import io.jccl.testing.Outcome;
import java.nio.file.Path;
import java.time.Duration;
import java.util.function.BiFunction;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The corners in which NCCL and CUDA block, spin or lose data without a word, on the emulator. The jobs mostly wait. */
@Execution(ExecutionMode.CONCURRENT)
class NcclCornersIT {
    /** Half of what a close may wait for NCCL's destroy. */
    private static final Duration NO_STALL = Duration.ofMillis(1500);

    private static final Duration LIMIT = Duration.ofSeconds(45);
    private static final String VERSION = "JCCL_EMULATOR_NCCL_VERSION";
    private static final String CONNECT_ALIKE =
            "a pair's first sends and receives connect it, and must be grouped alike";

    @TempDir
    Path folder;

    private Notes notes;

    @BeforeEach
    void makeNotes() {
        notes = new Notes(folder);
    }

    @Test
    void aCallThatConnectsLazilyKeepsItsDeadline() {
        String output = processes(Program.LATE_TO_A_NEW_ALGORITHM, job -> job.env("NCCL_RUNTIME_CONNECT", "1"));

        assertThat(notes.text("told.0")).startsWith("allReduce #2 (50000 x INT8, SUM) timed out after 3 s: ");
        assertThat(output).isEmpty();
    }

    @Test
    void runningOutOfDevShmNamesTheRemedy() {
        Job job = Cluster.onEmulatedGpus(Job.jar().mpirun(2), 2).smallDevShm().env("NCCL_RUNTIME_CONNECT", "0");

        assertThat(job.run().failed()).contains("ncclCommInitRank failed", "/dev/shm has ", "--shm-size");
    }

    @Test
    void aTimeoutExplainsAGroupsBatches() {
        processes(Program.BATCHES, job -> job);

        assertThat(notes.text("told.0"))
                .isEqualTo(notes.text("told.1"))
                .contains("timed out after 3 s", "NCCL runs a group in batches", "must group its calls alike");
    }

    @Test
    void firstTransfersThatOneSideGroupsAreExplained() {
        assertThat(processes(Program.FIRST_TRANSFERS, job -> job)).doesNotContain("JCCL: ");

        assertThat(notes.text("told.0")).isEqualTo(notes.text("told.1")).contains("Message truncated", CONNECT_ALIKE);
    }

    @Test
    void aRankOnOneCoreYieldsAtOnce() {
        Path watcher = folder.resolve("watcher.so");
        String source = "src/test/resources/faults/watch_polls.c";
        Job.command("cc", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-o", watcher.toString(), source)
                .run()
                .succeeded();

        String output = processes(Program.LATE_BARRIER, (rank, job) -> job.under("taskset", "--cpu-list", "0")
                .under("bash", "-c", "LD_PRELOAD=\"$0 $LD_PRELOAD\" exec \"$@\"", watcher.toString()));

        assertThat(output.lines()).isNotEmpty().allMatch(line -> line.matches("[12] polls before a yield"));
    }

    @Test
    void aRankThatIsAThreadAllocatesWhileAnothersKernelWaitsForIt() {
        // The oldest NCCL would also use the other rank's pool memory directly.
        assertThat(threads(Program.ALLOCATE_LATE, "21903")).isEmpty();
    }

    @Test
    void closingASplitDoesNotWaitForItsParentsReceive() {
        assertThat(processes(Program.CLOSE_BESIDE_A_RECEIVE, job -> job)).isEmpty();

        assertThat(notes.between("closing.1", "closed.1")).isLessThan(NO_STALL);
    }

    @Test
    void noKernelWritesOnceItsCallHasThrownAlthoughRanksShareAProcess() {
        threads(Program.ABORT_AND_REFILL, "23007");

        assertThat(notes.text("told.0")).endsWith("aborted: enough");
        assertThat(notes.text("refilled")).isEqualTo("7");
    }

    @Test
    void aMessageOverTheNetworkOfOneMachineOutlivesItsSender() {
        assertThat(processes(Program.SEND_AND_EXIT, (rank, job) -> job.env("NCCL_HOSTID", "host" + rank)))
                .doesNotContain("JCCL: ");
    }

    @Test
    void abortingASplitSparesItsParentEvenIfNcclWasToldToShareResources() {
        assertThat(processes(Program.ABORT_A_SPLIT, job -> job.env("NCCL_COMM_SPLIT_SHARE_RESOURCES", "1")))
                .containsOnlyOnce("turning NCCL_COMM_SPLIT_SHARE_RESOURCES off");
    }

    @Tag("slow")
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void splitsCloseInOneOrderAndUnderOneDeadline(boolean latePeer) {
        if (latePeer) {
            notes.write("be late", "");
        }
        processes(Program.CLOSE_SPLITS, job -> job);

        assertThat(notes.between("closing.0", "closed.0")).isLessThan(latePeer ? NO_STALL.multipliedBy(3) : NO_STALL);
    }

    @Test
    void aThreadThatIsConnectingToADeadPeerEnds() {
        assertThat(processes(Program.DIE_BEFORE_CONNECTING, job -> job)).doesNotContain("could not release");

        assertThat(notes.text("told.0")).contains("rank 1 (" + Cluster.HOST + ") died");
    }

    @Tag("slow")
    @Test
    void aThreadInASplitThatThePeerFailedEnds() {
        String output = processes(
                Program.FAIL_A_SPLIT,
                // Its abort would otherwise close the connections, which ends the split by itself.
                (rank, job) -> rank == 0 ? job : job.env("JCCL_EMULATOR_FAULTS", "ncclCommSplit:1,ncclCommAbort:hang"));

        assertThat(notes.text("told.0")).contains("rank 1 (", "ncclCommSplit failed");
        assertThat(output).doesNotContain("JCCL: ");
    }

    @Test
    void aCopyOrAllocationThatIsQueuedBehindAnotherStreamHasADeadline() {
        assertThat(processes(Program.COPY_BEHIND_A_KERNEL, job -> job.env("CUDA_DEVICE_MAX_CONNECTIONS", "1")))
                .isEmpty();

        assertThat(notes.text("told.0")).startsWith("copyFrom on cuda:0 timed out after 3 s: it is queued behind");
        assertThat(notes.text("told.1")).startsWith("allocate on cuda:1 timed out after 3 s: it is queued behind");
    }

    @Test
    void aRankThatHasClosedIsNotStrandedByOneThatThenFails() {
        assertThat(processes(Program.FAIL_AFTER_A_CLOSE, job -> job.env(VERSION, "23203")))
                .isEmpty();
    }

    @Tag("slow")
    @Test
    void norByOneThatIsAThreadOfItsProcess() {
        assertThat(threads(Program.FAIL_AFTER_A_CLOSE, "23102")).isEmpty();
    }

    @Tag("slow")
    @Test
    void norByOneThatDies() {
        assertThat(processes(Program.DIE_AFTER_A_CLOSE, job -> job.env(VERSION, "23102")))
                .doesNotContain("could not release");
    }

    @Test
    void aThreadRankThatIsStuckConnectingOnAnNvSwitchEnds() {
        assertThat(threads(Program.THROW_WHILE_A_PEER_CONNECTS, job -> job.env("JCCL_EMULATOR_NVSWITCH", "1")))
                .isEmpty();

        assertThat(notes.text("told.0")).endsWith("aborted: enough");
    }

    @Test
    void unawaitedGroupsNeverFillNcclsQueue() {
        assertThat(processes(Program.FLOOD_A_DEAD_PEER, job -> job)).doesNotContain("stuck in native code");

        assertThat(notes.text("told.0")).contains("rank 1 (" + Cluster.HOST + ") died");
    }

    @Test
    void aGroupThatIsHeavierThanNcclsQueueIsCutOrRefused() {
        assertThat(threads(Program.HEAVY_GROUPS, job -> job.env("NCCL_WORK_FIFO_BYTES", "65536")))
                .isEmpty();
    }

    @Test
    void aCallOnTheProgramsStreamHopsToNoOtherAndKeepsItsBufferUntilThatStreamHasPassedIt() {
        String output = threads(Program.ON_THE_PROGRAMS_STREAM, job -> job.env(VERSION, "21903")
                .env("JCCL_EMULATOR_FAULTS", "cudaStreamWaitEvent:1"));

        assertThat(output).doesNotContain("JCCL: ");
        assertThat(notes.text("told.0")).endsWith("aborted: enough");
    }

    private String processes(Program program, UnaryOperator<Job> setup) {
        return processes(program, (rank, job) -> setup.apply(job));
    }

    /** Returns the output of both ranks, which must succeed. */
    private String processes(Program program, BiFunction<Integer, Job, Job> setup) {
        try (Cluster cluster = Cluster.withoutLauncher(2, rank -> Cluster.onEmulatedGpus(
                        setup.apply(rank, Cluster.program(NcclCorners.class, notes, program)), 2)
                .limit(LIMIT))) {
            return cluster.awaitAll().stream().map(Outcome::succeeded).collect(Collectors.joining());
        }
    }

    private String threads(Program program, String ncclVersion) {
        return threads(program, job -> job.env(VERSION, ncclVersion));
    }

    private String threads(Program program, UnaryOperator<Job> setup) {
        return Cluster.onEmulatedGpus(
                        setup.apply(Cluster.program(NcclCorners.class, notes, program, NcclCorners.THREADS)), 2)
                .limit(LIMIT)
                .run()
                .succeeded();
    }
}
