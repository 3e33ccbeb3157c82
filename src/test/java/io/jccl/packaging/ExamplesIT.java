package io.jccl.packaging;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.jccl.BackendKind;
import io.jccl.Communicator;
import io.jccl.Jccl;
import io.jccl.launch.Peers;
import io.jccl.launch.Torchrun;
import io.jccl.testing.Job;
import io.jccl.testing.Overlapped;
import java.io.File;
import java.io.IOException;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Builds the examples outside the checkout, against the installed library, and runs them under {@code mpirun}. */
@Overlapped
@Order(1) // The longest class starts first, so that it does not end the run alone.
class ExamplesIT {
    @TempDir
    static Path folder;

    @BeforeAll
    static void buildElsewhere() throws IOException {
        Projects.copy(Job.ROOT.resolve("examples"), folder);
        Projects.copy(Job.ROOT.resolve(".mvn"), folder.resolve(".mvn"));
        assertThat(maven("package").run().succeeded()).contains("Tests run: 1, Failures: 0, Errors: 0");
        assertThat(folder.resolve("target/classes/example/Replica.class"))
                .as("the DJL example, which is linted although it is not built")
                .exists();
    }

    @Test
    void ranksAsThreadsAlsoPassOnEmulatedGpus() {
        String output = maven("--projects", "hello", "surefire:test")
                .emulatedGpus(4)
                .env("JCCL_BACKEND", "nccl")
                .run()
                .succeeded();
        assertThat(output).contains("Tests run: 1, Failures: 0, Errors: 0");
    }

    @ParameterizedTest
    @CsvSource({"HOST, host", "NCCL, cuda:0"})
    void helloPrintsTheAverageAndNothingElse(BackendKind backend, String device) {
        assertThat(run("hello", backend, 2)).isEqualTo("[0.5, 5.0] on " + device + "\n");
    }

    @Test
    void helloIsQuietOnEveryJdk() {
        for (String jdk : Job.jdks()) {
            Job job = Job.command(
                    jdk + "/bin/java",
                    "-jar",
                    folder.resolve("hello/target/app.jar").toString());
            assertThat(job.mpirun(2).run().succeeded()).as(jdk).isEqualTo("[0.5, 5.0] on host\n");
        }
    }

    @ParameterizedTest
    @CsvSource({"HOST, 1", "HOST, 2", "HOST, 3", "HOST, 4", "NCCL, 1", "NCCL, 2", "NCCL, 3", "NCCL, 4"})
    void theSolverReachesTheKnownSolution(BackendKind backend, int ranks) {
        String output = run("poisson", backend, ranks, "14");
        assertThat(output).startsWith(ranks + " ranks on " + backend);
        // The solution's largest value is 1/64.
        assertThat(numbersAfter("error", output)).singleElement().satisfies(error -> assertThat(error)
                .isLessThan(1e-12));
    }

    @ParameterizedTest
    @EnumSource(names = {"HOST", "NCCL"})
    void particlesEndWithTheSequentialBits(BackendKind backend) {
        assertThat(run("particles", backend, 3))
                .isEqualTo("3 ranks on " + backend + ": " + SequentialParticles.answer(10_000) + "\n");
    }

    /** The ring has 24 cells, so 26 ranks include some with no cell. With 3 particles, most ranks have none. */
    @Test
    void particlesEndWithTheSameBitsOnAnyNumberOfRanks() {
        String classPath =
                folder.resolve("particles/target/app.jar") + File.pathSeparator + System.getProperty("java.class.path");
        List<String> command = new ArrayList<>(
                List.of(Job.JAVA, "-XX:TieredStopAtLevel=1", "-cp", classPath, ParticlesOnThreads.class.getName()));
        List<String> expected = new ArrayList<>();
        for (int[] size : new int[][] {{1, 2000}, {2, 2000}, {7, 2000}, {26, 2000}, {5, 3}, {2, 0}}) {
            command.addAll(List.of(String.valueOf(size[0]), String.valueOf(size[1])));
            expected.add(size[0] + " ranks on HOST: " + SequentialParticles.answer(size[1]));
        }
        Job job = Job.command(command.toArray(String[]::new));
        assertThat(job.env("JCCL_BACKEND", "host").run().succeeded().lines()).containsExactlyElementsOf(expected);
    }

    @ParameterizedTest
    @EnumSource(names = {"HOST", "NCCL"})
    void trainingOnThreeRanksMatchesOneRanksLoss(BackendKind backend) {
        List<Double> alone = numbersAfter("loss", run("training", BackendKind.HOST, 1));
        String output = run("training", backend, 3);
        List<Double> together = numbersAfter("loss", output);
        assertThat(output).contains("on " + backend);
        assertThat(together).hasSize(5);
        assertThat(together.get(4)).isLessThan(together.get(0) / 5);
        for (int i = 0; i < together.size(); i++) {
            assertThat(together.get(i)).isCloseTo(alone.get(i), within(1e-5));
        }
    }

    @Test
    void aJobThatLostARankGoesOnWithFewerToTheSameBits(@TempDir Path checkpoints) {
        Path disturbed = checkpoints.resolve("disturbed");
        assertThat(elastic(disturbed).mpirun(3).run().failed())
                .contains("starting at step 0 on 3 ranks")
                .doesNotContain("finished: ");
        assertThat(elastic(disturbed).mpirun(2).run().succeeded())
                .startsWith("starting at step 200 on 2 ranks")
                .endsWith(undisturbedAnswer(checkpoints));
    }

    @Test
    @Tag("peers")
    void torchrunOnTwoHostsRestartsAJobThatLostARank(@TempDir Path checkpoints) {
        assertThat(Torchrun.onTwoHosts(elastic(checkpoints.resolve("disturbed")), 2)
                        .run()
                        .succeeded())
                .containsSubsequence(
                        "starting at step 0 on 4 ranks",
                        "starting at step 200 on 4 ranks",
                        undisturbedAnswer(checkpoints));
    }

    @Test
    @Tag("peers")
    void torchrunGoesOnWithoutAHostThatWasLost(@TempDir Path checkpoints) {
        // The status is that of the killed agent.
        assertThat(Torchrun.onTwoHostsOfWhichOneMayBeLost(elastic(checkpoints.resolve("disturbed")))
                        .run()
                        .failed())
                .containsSubsequence(
                        "starting at step 0 on 2 ranks",
                        "starting at step 200 on 1 ranks",
                        undisturbedAnswer(checkpoints));
    }

    @ParameterizedTest
    @EnumSource(names = {"HOST", "NCCL"})
    void aProgramOnMpiHandsInItsOwnCommunicatorAndPointer(BackendKind backend) {
        // With UCX loaded, there would be a warning too if the script did not set UCX_ERROR_SIGNALS.
        Job script = Job.command(folder.resolve("mpi-interop/run").toString(), "--mca", "osc", "ucx");
        assertThat(run(script.env("UCX_TLS", "self,sm"), backend, 4).lines())
                .containsExactlyInAnyOrder(
                        "even ranks on " + backend + ": [2.0, 2.0, 4.0]",
                        "odd ranks on " + backend + ": [2.0, 4.0, 10.0]");
    }

    @Test
    void theGpuProgramsKernelAndAllReduceGivePi() {
        assertPi(run("gpu", BackendKind.NCCL, 3), 3);
    }

    @Test
    void theGpuProgramNoticesAKernelThatDidNotRun() {
        // This fault makes the launch return success and do nothing.
        Job job = gpuProgram("gpu").env("JCCL_EMULATOR_FAULTS", "cuLaunchKernel:0");
        assertThat(job.emulatedGpus(1).run().failed()).contains("bin 0 has the area 0.0, not ");
    }

    @Test
    @Tag("slow")
    void theGpuProgramAlsoRunsOnCuda12() throws IOException {
        Job job = gpuProgram(gpuProgramForCuda12()).mpirun(2).emulatedGpus(2);
        assertPi(job.env("JCCL_EMULATOR_LEAKS", "fail").run().succeeded(), 2);
    }

    /** NVRTC needs no GPU. JavaCPP's glue also loads the runtime and the driver, here NVIDIA's stub. */
    @ParameterizedTest
    @ValueSource(ints = {13, 12})
    @Tag("peers")
    void nvidiasNvrtcCompilesTheGpuProgramsKernel(int cuda, @TempDir Path output) throws IOException {
        Path app = folder.resolve((cuda == 13 ? "gpu" : gpuProgramForCuda12()) + "/target/app.jar");
        Path cubin = output.resolve("integrate.cubin");
        String classPath = app + File.pathSeparator + System.getProperty("java.class.path");
        Job.command(Job.JAVA, "-cp", classPath, CompileKernel.class.getName(), cubin.toString())
                .env("LD_PRELOAD", Peers.file("nvrtc" + cuda, "lib/libnvrtc.so." + cuda))
                .env("LD_LIBRARY_PATH", Peers.file(cuda == 13 ? "nccl" : "nccl12", "lib"))
                .run()
                .succeeded();
        assertThat(Job.command("readelf", "--file-header", "--syms", cubin.toString())
                        .run()
                        .succeeded())
                .contains("NVIDIA CUDA architecture")
                .containsPattern("FUNC +GLOBAL .* integrate\n");
    }

    private static void assertPi(String output, int ranks) {
        assertThat(output).startsWith("pi = 3.141592653590 on " + ranks + " ranks; ");
        assertThat(numbersAfter("(?:kernel|allreduce)", output)).hasSize(2).allMatch(millis -> millis > 0);
    }

    /** Its last rank dies halfway, unless there is a checkpoint to start from. */
    private static Job elastic(Path checkpoints) {
        return example("elastic", checkpoints.toString(), "--crash").env("JCCL_BACKEND", "host");
    }

    /** The last line of the elastic example on one rank. */
    private static String undisturbedAnswer(Path checkpoints) {
        String output =
                run(example("elastic", checkpoints.resolve("undisturbed").toString()), BackendKind.HOST, 1);
        assertThat(output).containsPattern("finished: accuracy 0\\.9\\d+, checksum \\p{XDigit}{8}\n$");
        return output.substring(output.indexOf("finished: "));
    }

    private static Job gpuProgram(String project) {
        return Job.command(
                Job.JAVA, "-jar", folder.resolve(project + "/target/app.jar").toString());
    }

    /** Builds a copy of the project against jccl-cuda12, once, and returns its name. */
    private static String gpuProgramForCuda12() throws IOException {
        String project = "gpu-cuda12";
        if (!Files.exists(folder.resolve(project))) {
            Projects.copy(folder.resolve("gpu"), folder.resolve(project));
            Projects.maven(
                            folder.resolve(project + "/pom.xml"),
                            Installed.REPOSITORY,
                            "-Djccl.artifact=jccl-cuda12",
                            "package")
                    .run()
                    .succeeded();
        }
        return project;
    }

    private static String run(String example, BackendKind backend, int ranks, String... arguments) {
        return run(example(example, arguments).mpirun(ranks), backend, ranks);
    }

    private static Job example(String name, String... arguments) {
        Stream<String> java = Stream.of(
                Job.JAVA,
                "-XX:TieredStopAtLevel=1",
                "-jar",
                folder.resolve(name + "/target/app.jar").toString());
        return Job.command(Stream.concat(java, Stream.of(arguments)).toArray(String[]::new));
    }

    private static String run(Job job, BackendKind backend, int ranks) {
        return (backend == BackendKind.NCCL ? job.emulatedGpus(ranks).env("JCCL_EMULATOR_LEAKS", "fail") : job)
                .env("JCCL_BACKEND", backend.name())
                .run()
                .succeeded();
    }

    private static Job maven(String... goals) {
        return Projects.maven(folder.resolve("pom.xml"), Installed.REPOSITORY, goals);
    }

    private static List<Double> numbersAfter(String word, String output) {
        return Pattern.compile(word + " (\\S+)")
                .matcher(output)
                .results()
                .map(match -> Double.valueOf(match.group(1)))
                .toList();
    }

    /** Runs the particles example with ranks as threads, once for each pair of arguments: the ranks and the particles. */
    static final class ParticlesOnThreads {
        private ParticlesOnThreads() {}

        public static void main(String[] args) throws ReflectiveOperationException {
            Method run = Class.forName("example.Particles").getDeclaredMethod("run", Communicator.class, int.class);
            run.setAccessible(true);
            for (int i = 0; i < args.length; i += 2) {
                int particles = Integer.parseInt(args[i + 1]);
                Jccl.runThreads(Integer.parseInt(args[i]), world -> run.invoke(null, world, particles));
            }
        }
    }

    /** Writes what the GPU program's own code makes of its kernel for an H100. */
    static final class CompileKernel {
        private CompileKernel() {}

        public static void main(String[] args) throws ReflectiveOperationException, IOException {
            Method compile = Class.forName("example.Nvrtc").getDeclaredMethod("compile", String.class, int.class);
            compile.setAccessible(true);
            Files.write(Path.of(args[0]), (byte[]) compile.invoke(null, "integrate.cu", 90));
        }
    }
}
