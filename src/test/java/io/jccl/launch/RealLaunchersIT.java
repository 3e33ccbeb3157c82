package io.jccl.launch;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.Jccl;
import io.jccl.testing.Job;
import io.jccl.testing.Rig;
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
    @CsvSource({"openmpi5, Open MPI v5", "mpich, MPICH 5", "mvapich, MVAPICH 4"})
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

    @ParameterizedTest
    @CsvSource({"mpich, bin/mpiexec, -pmi-port", "openmpi5, bin/prterun, --allow-run-as-root"})
    void aLauncherThatTellsOnlyMpiTheSize(String peer, String launcher, String flag) {
        Job job = Job.main(Programs.class, "sum")
                .under(Peers.file(peer, launcher), flag, "-n", "2")
                .env("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe");
        assertThat(Peers.isolated(job).run().succeeded()).contains("rank 0 of 2 has 3", "rank 1 of 2 has 3");
    }

    @ParameterizedTest
    @CsvSource({"openmpi5, libmpi.so.40", "mpich, libmpi_abi.so.1", "mvapich, libmpi.so.0"})
    void aNamedLibraryIsUsedWhateverItIsCalled(String peer, String library) throws IOException {
        Path link =
                Files.createSymbolicLink(folder.resolve("libvendor.so"), Path.of(Peers.file(peer, "lib/" + library)));
        Job job = Job.main(Programs.class, "sum")
                .under("env", "LD_LIBRARY_PATH=" + Peers.file(peer, "lib"))
                .env("JCCL_MPI_LIBRARY", link.toString());
        assertThat(underMpi(peer, job).run().succeeded()).contains("rank 2 of 3 has 6", "(" + link + ")");
        Files.delete(link);
    }

    @Test
    void ranksThatInheritOneRankFromAroundMpirunAreToldSo() {
        Job job = Job.main(Programs.class, "sum")
                .mpirun(2)
                .under("env", "RANK=0", "WORLD_SIZE=2", "MASTER_ADDR=127.0.0.1", "MASTER_PORT=4000");
        assertThat(Peers.isolated(job).run().failed()).contains("RANK=0 and WORLD_SIZE=2 are used", "unset RANK");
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

    @Test
    void torchrunOnTwoHosts() {
        assertThat(Torchrun.onTwoHosts(Job.jarWithoutFlags("check"), 2).run().succeeded())
                .contains("torchrun, through the store at 10.77.0.1", "host-b");
    }

    @Test
    void twoAgentsRestartAJobThoughOnlyOneSawItFail() {
        Job job =
                Job.main(DiesWhileRankZeroComputes.class, folder.resolve("died").toString());
        assertThat(Torchrun.onTwoHosts(job, 1).run().succeeded())
                .contains("rank 0 is back after 0 restarts", "rank 1 is back after 1 restarts");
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

    @ParameterizedTest
    @ValueSource(strings = {"none", "pmix"})
    void whatIsTypedIntoAStepsShellIsOneRankUnlessItIsSrun(String mpi) throws IOException {
        String java = Job.JAVA + " -jar '" + Job.JAR + "'";
        Path typed = Files.writeString(
                folder.resolve("typed"), java + "; srun --overlap -n3 --mpi=none " + java + "; exit\n");
        // script gives srun the terminal that --pty needs, and the open pipe keeps it from seeing the end of input.
        String session = "mkfifo \"$0.pipe\"; exec 0<>\"$0.pipe\"; cat \"$0\" >&0; "
                + "script -qec \"srun -n3 --mpi=$1 --pty bash --norc\" /dev/null";
        assertThat(besideSlurm(Job.command("bash", "-c", session, typed.toString(), mpi))
                        .run()
                        .succeeded())
                .containsPattern("(?s)ranks: +1.*barrier: ok.*ranks: +3.*barrier: ok");
    }

    @ParameterizedTest
    @ValueSource(strings = {"-n3 -m arbitrary -w n2,n1,n2", "-n1 -w n2 \"$@\" : -n2 -w n1"})
    void rankZeroMayBeOnAStepsSecondNode(String layout) throws IOException {
        Path hosts = Files.writeString(folder.resolve("hosts"), "127.0.0.1 localhost\n127.0.0.3 n1\n127.0.0.4 n2\n");
        Job job = Job.main(Programs.class, "rounds")
                .jvm("-Djdk.net.hosts.file=" + hosts)
                .under("sh", "-c", "srun -K " + layout + " \"$@\"", "sh")
                .env("NODES", "n1 n2");
        assertThat(besideSlurm(job).run().succeeded()).contains("rank 2 of 3 has 6", "srun, through the store at n1:");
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
        assertThat(launcher.apply(Job.jarWithoutFlags()).run().succeeded())
                .containsPattern("ranks: +3")
                .contains(startUp, "barrier: ok");
        assertThat(launcher.apply(Job.jarWithoutFlags("check")).run().succeeded())
                .contains(startUp);
    }

    /** The argument is a file that marks the first attempt as over. */
    static final class DiesWhileRankZeroComputes {
        public static void main(String[] args) {
            Path died = Path.of(args[0]);
            boolean firstAttempt = !Files.exists(died);
            Jccl.run(world -> {
                world.barrier();
                if (!firstAttempt) {
                    System.out.println("rank " + world.rank() + " is back after "
                            + System.getenv("TORCHELASTIC_RESTART_COUNT") + " restarts");
                } else if (world.isMain()) {
                    Files.createFile(died);
                    Rig.sleep(Duration.ofMinutes(10));
                } else {
                    while (!Files.exists(died)) {
                        Rig.sleep(Duration.ofMillis(10));
                    }
                    Runtime.getRuntime().halt(137);
                }
            });
        }
    }
}
