package io.jccl.startup;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.Doctor;
import io.jccl.testing.Job;
import io.jccl.testing.Overlapped;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Open MPI over UCX, which Debian installs but does not use by default. */
@Overlapped
@Tag("slow")
class UcxIT {
    private static final String WARNING = "WARNING: JCCL: UCX has taken SIGSEGV .*export UCX_ERROR_SIGNALS= ";

    @TempDir
    Path folder;

    @Test
    void aSingleThreadedUcxRefusesTheDefaultThreadLevel() {
        assertThat(singleThreaded(Job.jarWithoutFlags()).mpirun(1).run().failed())
                .contains("PML ucx cannot be selected");
    }

    @ParameterizedTest
    @ValueSource(strings = {"java", "native"})
    void aSingleThreadedUcxRunsWithSerializedThreads(String binding) {
        Job job = singleThreaded(Job.jarWithoutFlags()).env("JCCL_MPI", binding).env("JCCL_MPI_THREADS", "serialized");
        assertThat(job.mpirun(2).run().succeeded()).contains("barrier: ok");
    }

    @Test
    void serializedThreadsAlsoCarryTheHostBackEndBetweenMachines() {
        Job job = Job.jarWithoutFlags().env("JCCL_MPI_THREADS", "serialized").env("JCCL_BACKEND", "host");
        assertThat(job.twoHosts("1+1").run().succeeded()).contains("rank 1: host-b", "barrier: ok");
    }

    @Test
    void initAndDoctorNoticeThatTheProgramsMpiInitLetUcxTakeSigsegv() {
        Job job = Job.main(StartsMpi.class).addToClassPath(Job.mpiFolder().resolve("mpi.jar"));
        assertThat(onUcx(interpreted(job)).mpirun(1).run().succeeded())
                .containsPattern(WARNING)
                .containsPattern("warning +signals +UCX has taken SIGSEGV.*\n +-> export UCX_ERROR_SIGNALS= ");
    }

    @Test
    void initNoticesThatTheUsersOwnValueLetUcxTakeSigsegv() {
        Job job = onUcx(interpreted(Job.jarWithoutFlags())).env("UCX_ERROR_SIGNALS", "SIGSEGV");
        assertThat(job.mpirun(1).run().succeeded()).containsPattern(WARNING);
    }

    /** Only compiled code raises SIGSEGV in normal operation, which would end these jobs at random. */
    private static Job interpreted(Job job) {
        return job.jvm("-Xint");
    }

    private Job singleThreaded(Job job) {
        return onUcx(job).env("LD_PRELOAD", Jobs.library("single_threaded_ucx", folder));
    }

    private static Job onUcx(Job job) {
        return job.env("OMPI_MCA_pml", "ucx")
                .env("OMPI_MCA_pml_ucx_tls", "any")
                .env("OMPI_MCA_pml_ucx_devices", "any")
                .env("UCX_TLS", "self,sm")
                .env("JCCL_BACKEND", "host");
    }

    static final class StartsMpi {
        private StartsMpi() {}

        public static void main(String[] args) throws ReflectiveOperationException {
            Class<?> mpi = Class.forName("mpi.MPI");
            mpi.getMethod("Init", String[].class).invoke(null, (Object) args);
            Doctor.main(args);
            mpi.getMethod("Finalize").invoke(null);
        }
    }
}
