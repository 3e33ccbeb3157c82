package io.jccl.faults;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.faults.Teardowns.Program;
import io.jccl.testing.Job;
import org.junit.jupiter.api.Test;

/** What becomes of GPU memory when an NCCL communicator ends while a thread is still using it. */
class TeardownIT {
    private static final String LEAKED = "gpu emulator: leaked at exit: ";

    @Test
    void anAbandonedCommunicatorKeepsOnlyWhatItsStuckCallMayUseAndOnlyUntilThatReturns() {
        assertThat(run(Program.STUCK_CONNECTING)).isEmpty();
    }

    @Test
    void anAbandonedCommunicatorAlsoKeepsWhatItsKernelsUse() {
        assertThat(run(Program.STUCK_BEHIND_A_KERNEL)).startsWith(LEAKED);
    }

    @Test
    void anAbortFreesNothingUnderACopyOfHostBuffers() {
        assertThat(run(Program.ABORT_WHILE_STAGING)).isEmpty();
    }

    @Test
    void aCallThatAnotherThreadAbortsWaitsForItsKernelToStop() {
        assertThat(run(Program.ABORT_ASIDE, "ncclCommAbort:hang")).startsWith(LEAKED);
    }

    @Test
    void aDestroyThatWaitsForOtherRanksPutsOffNoFree() {
        assertThat(run(Program.SLOW_DESTROY, "ncclCommDestroy:hang")).startsWith(LEAKED);
    }

    private static String run(Program program, String... faults) {
        return Cluster.onEmulatedGpus(Job.main(Teardowns.class, program.name()), 2)
                .env("JCCL_EMULATOR_MEMORY", String.valueOf(Teardowns.GPU_BYTES))
                .env("JCCL_EMULATOR_FAULTS", String.join(",", faults))
                .env("NCCL_RUNTIME_CONNECT", "0")
                // The last without a revoke, which would free the stuck thread.
                .env("JCCL_EMULATOR_NCCL_VERSION", "22803")
                .run()
                .succeeded();
    }
}
