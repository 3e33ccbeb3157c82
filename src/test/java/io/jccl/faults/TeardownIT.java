package io.jccl.faults;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.faults.Teardowns.Program;
import io.jccl.testing.Job;
import org.junit.jupiter.api.Test;

/** What becomes of GPU memory when an NCCL communicator ends while a thread is still using it. */
class TeardownIT {
    @Test
    void anAbandonedCommunicatorKeepsOnlyWhatItsStuckCallMayUseAndOnlyUntilThatReturns() {
        assertThat(run(Program.STUCK_CONNECTING)).isEmpty();
    }

    @Test
    void freesStayPutOffWhileAnAbandonedCommunicatorHasAKernel() {
        assertThat(run(Program.STUCK_BEHIND_A_KERNEL)).startsWith("gpu emulator: leaked at exit: ");
    }

    @Test
    void anAbortFreesNothingUnderACopyOfHostBuffers() {
        assertThat(run(Program.ABORT_WHILE_STAGING)).isEmpty();
    }

    private static String run(Program program) {
        return Cluster.onEmulatedGpus(Job.main(Teardowns.class, program.name()), 2)
                .env("JCCL_EMULATOR_MEMORY", String.valueOf(Teardowns.GPU_BYTES))
                .env("NCCL_RUNTIME_CONNECT", "0")
                .run()
                .succeeded();
    }
}
