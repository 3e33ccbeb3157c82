package io.jccl.launch;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.testing.Job;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The one jar under each real launcher. */
@Tag("peers")
class RealLaunchersIT {
    @TempDir
    Path folder;

    @Test
    void debiansOpenMpi() {
        assertBothCommandsPass(job -> job.mpirun(3), "Open MPI's Java bindings");
    }

    @Test
    void debiansOpenMpiWithoutItsJar() {
        assertBothCommandsPass(job -> Peers.withoutMpiJar(job.mpirun(3)), "the C library of Open MPI v4");
    }

    @Test
    void debiansCLibraryOnTwoHosts() {
        assertBothCommandsPass(
                job -> job.env("JCCL_MPI", "native").twoHosts("2+1").limit(Duration.ofMinutes(10)),
                "the C library of Open MPI v4");
    }

    @ParameterizedTest
    @CsvSource({"openmpi5, Open MPI v5", "mpich, MPICH 5"})
    void anotherMpi(String peer, String version) {
        assertBothCommandsPass(job -> underMpi(peer, job), "the C library of " + version);
    }

    @ParameterizedTest
    @ValueSource(strings = {"openmpi5", "mpich"})
    void anotherMpiIsFoundPastAScriptAndDespiteTheSystemsJavaBindings(String peer) {
        String libdir = Job.command("ompi_info", "--parsable", "--path", "libdir")
                .run()
                .succeeded()
                .strip()
                .split(":", 3)[2];
        Job job = Job.main(Programs.class, "rounds")
                .jvm("-Djava.library.path=" + libdir)
                .under("sh", "-c", "\"$@\"; exit $?", "script");
        assertThat(underMpi(peer, job).run().succeeded())
                .contains("rank 2 of 3 has 6", Peers.file(peer, "lib") + "/libmpi.so");
    }

    @Test
    void torchrun() {
        assertBothCommandsPass(job -> underTorchrun(job, "--master-addr=127.0.0.1"), "torchrun, through the store");
    }

    @ParameterizedTest
    @ValueSource(strings = {"--master-addr=127.0.0.1", "--standalone"})
    void torchrunRestartsAJobThatFailed(String rendezvous) {
        String output = underTorchrun(Job.main(Programs.class, "fail-first-attempt"), rendezvous)
                .run()
                .succeeded();
        assertThat(output)
                .containsSubsequence("the first attempt fails", "rank 1 of 3 has 6 on HOST at 127.0.0.1 by torchrun");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            none | srun, through the store at 127.0.0.1
            pmi2 | srun, through the store at 127.0.0.1
            pmix | MPI, through the C library of Open MPI
            """)
    void srun(String mpi, String startUp) {
        assertBothCommandsPass(job -> besideSlurm(job.under("srun", "-K", "-n", "3", "--mpi=" + mpi)), startUp);
    }

    @Test
    void theBatchTemplateRunsAStepButABatchShellIsOneRank() throws IOException {
        assertThat(batch(Job.ROOT + "/mpi-launch/job.sbatch", Job.JAR.toString()))
                .containsPattern("ranks: +2")
                .contains("srun, through the store", "barrier: ok");
        assertThat(batch("--wrap", "java -jar '" + Job.JAR + "'"))
                .containsPattern("ranks: +1")
                .contains("barrier: ok");
    }

    private String batch(String... script) throws IOException {
        Path output = folder.resolve("output");
        String sbatch =
                "sbatch --wait --nodes=1 --ntasks-per-node=2 --cpus-per-task=2 --gres=none --output=\"$0\" \"$@\"";
        besideSlurm(Job.command(script).under("sh", "-c", sbatch, output.toString()))
                .run()
                .succeeded();
        return Files.readString(output);
    }

    private Job besideSlurm(Job job) {
        return Peers.isolated(job.under(Job.ROOT + "/src/test/resources/launch/local-slurm", folder.toString()));
    }

    private static Job underMpi(String peer, Job job) {
        return Peers.isolated(job.under(Peers.file(peer, "bin/mpirun"), "-np", "3")
                .env("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"));
    }

    private static Job underTorchrun(Job job, String rendezvous) {
        return Peers.isolated(job.under(
                Peers.file("pytorch", "bin/torchrun"),
                rendezvous,
                "--nproc-per-node=3",
                "--max-restarts=1",
                "--no-python"));
    }

    private static void assertBothCommandsPass(UnaryOperator<Job> launcher, String startUp) {
        assertThat(launcher.apply(Job.jar()).run().succeeded())
                .containsPattern("ranks: +3")
                .contains(startUp, "barrier: ok");
        assertThat(launcher.apply(Job.jar("check")).run().succeeded()).contains(startUp);
    }
}
