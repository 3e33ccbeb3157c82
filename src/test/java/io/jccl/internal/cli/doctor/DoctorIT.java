package io.jccl.internal.cli.doctor;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.internal.os.Host;
import io.jccl.testing.Job;
import io.jccl.testing.Outcome;
import io.jccl.testing.Overlapped;
import org.junit.jupiter.api.Test;

@Overlapped
class DoctorIT {
    @Test
    void aloneOnABareMachineItSaysWhatIsMissingAndHowToGetIt() {
        assertThat(doctor().env("PATH", "")
                        .env("JCCL_BACKEND", "host")
                        .env("JCCL_TRANSPORT", "tcp")
                        .env("JCCL_MPI_LIBRARY", "/opt/libmpi.so")
                        .env("JCCL_TIMOUT", "5")
                        .run()
                        .succeeded())
                .containsOnlyOnce("JCCL: the variable JCCL_TIMOUT is not a setting")
                .containsPattern("warning +settings +the variable JCCL_TIMOUT .* did you mean JCCL_TIMEOUT")
                .containsPattern("ok +transport +JCCL_TRANSPORT is tcp")
                .containsPattern("ok +MPI +JCCL_MPI_LIBRARY is /opt/libmpi.so")
                .containsPattern("absent +MPI +there is no mpirun on PATH.*\n +-> install Open MPI")
                .containsPattern("ok +shared memory")
                .containsPattern("ok +memory")
                .containsPattern("ok +start-up +1 rank on the host back end")
                .contains("lo (127.0.0.1)");
    }

    @Test
    void underMpirunItReportsOnceAndWarnsOfBindingAndHeaps() {
        String output = doctor().jvm("-Xmx" + (Host.totalMemoryBytes() >> 20) * 3 / 4 + "m")
                .under("mpirun", "-np", "2", "--bind-to", "hwthread:overload-allowed")
                .emulatedGpus(2)
                .run()
                .succeeded();
        assertThat(output)
                .containsOnlyOnce("start-up")
                .containsPattern("ok +start-up +2 ranks on the nccl back end; .*MPI")
                .containsPattern("ok +CUDA +CUDA 1\\d sees 2 GPUs")
                .containsPattern("ok +NCCL +2\\.30\\.7")
                .containsPattern("warning +cores +the JVM may use 1 of \\d+.*\n +-> give mpirun --bind-to none")
                .containsPattern("warning +memory +the 2 heaps on a machine may grow to .*\n +-> give java -Xmx\\d+m");
    }

    @Test
    void whenStartUpFailsItStillShowsWhatItFound() {
        Outcome outcome = doctor().env("JCCL_BACKEND", "nccl")
                .env("JCCL_EMULATOR_NCCL_VERSION", "21803")
                .emulatedGpus(1)
                .run();
        assertThat(outcome.status()).isEqualTo(1);
        assertThat(outcome.output())
                .containsPattern("ok +CUDA +CUDA 1\\d sees 1 GPU")
                .containsPattern("warning +NCCL +libnccl.so.2 is NCCL 2.18.3.*\n +-> install a current NCCL")
                .containsPattern("problem +start-up +init failed");
    }

    @Test
    void aContainersDevShmGetsAWarningAndTheRemedy() {
        assertThat(doctor().emulatedGpus(1).smallDevShm().run().succeeded())
                .containsPattern("warning +/dev/shm +/dev/shm has 6\\d MiB free.*\n +-> .*--shm-size");
    }

    @Test
    void aBadSettingIsAUsageErrorBesideTheFindings() {
        Outcome outcome = doctor().env("JCCL_TIMEOUT", "soon").run();
        assertThat(outcome.status()).isEqualTo(2);
        assertThat(outcome.output())
                .containsPattern("ok +kernels")
                .containsPattern("problem +settings +JCCL_TIMEOUT is \"soon\"");
    }

    private static Job doctor() {
        return Job.jarWithoutFlags("doctor");
    }
}
