package io.jccl.packaging;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.testing.Job;
import io.jccl.testing.Outcome;
import io.jccl.testing.Overlapped;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.bytedeco.cuda.global.cudart;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The two installed artifacts, each on emulated machines that it fits and that it does not. */
@Overlapped
class ArtifactsIT {
    /** False under {@code -Pcuda12}. The compiler copies the constant, so no native library is loaded. */
    private static final boolean BUILT_FOR_CUDA_13 = cudart.CUDART_VERSION / 1000 == 13;

    @TempDir
    static Path folder;

    private static String cuda12App;

    @BeforeAll
    static void buildAProgramOnJcclCuda12() throws IOException {
        Path pom = Projects.hello(Job.ROOT.resolve("examples"), "jccl-cuda12", folder);
        Projects.maven(pom, Installed.REPOSITORY, "package").run().succeeded();
        cuda12App = folder.resolve("target/app.jar").toString();
    }

    @Test
    void jcclCuda12IsTheSameJar() {
        for (String ending : new String[] {".jar", "-sources.jar", "-javadoc.jar"}) {
            assertThat(Installed.file("jccl-cuda12", ending)).hasSameBinaryContentAs(Installed.file(ending));
        }
    }

    @Test
    void jcclCuda12RunsOnCuda12() throws IOException {
        Job job = Job.command(Job.JAVA, "-jar", cuda12App).mpirun(2);
        assertThat(CudaMachine.withRuntime(12, folder).run(job)).isEqualTo("[0.5, 5.0] on cuda:0\n");
    }

    @Test
    @Tag("slow")
    void programsWhoseJarsHaveOneNameDoNotOverwriteEachOthersGlue(@TempDir Path project, @TempDir Path temporary)
            throws IOException {
        Path pom = Projects.hello(Job.ROOT.resolve("examples"), "jccl", project);
        Projects.maven(pom, Installed.REPOSITORY, "package").run().succeeded();
        String cuda13App = project.resolve("target/app.jar").toString();
        for (int cuda : new int[] {12, 13, 12}) {
            Job job =
                    Job.command(Job.JAVA, "-Djava.io.tmpdir=" + temporary, "-jar", cuda == 12 ? cuda12App : cuda13App);
            assertThat(CudaMachine.withRuntime(cuda, folder).run(job)).endsWith(" on cuda:0\n");
        }
        try (Stream<Path> files = Files.walk(temporary)) {
            assertThat(files.filter(file -> file.endsWith("libjnicudart.so"))).hasSize(2);
        }
    }

    @Test
    void onCuda13TheWarningAndTheDoctorOfAProgramOnJcclCuda12NameJccl() throws IOException {
        String remedy = "use io.jccl:jccl \\(the build for CUDA 13\\), since this machine has libcudart.so.13";
        assertThat(PackagingIT.entries(Path.of(cuda12App))).noneMatch(name -> name.contains("picocli"));
        assertThat(CudaMachine.withRuntime(13, folder).run(doctor()))
                .containsPattern("ok +preset +JavaCPP's, for CUDA 12")
                .containsPattern("warning +CUDA +libcudart.so.12 will not load.*" + remedy)
                .containsPattern("WARNING: JCCL: running on the host .*" + remedy);
    }

    @Test
    void onTheOtherCudaTheWarningAndTheDoctorOfTheRunnableJarNameTheOtherArtifact() throws IOException {
        int cuda = BUILT_FOR_CUDA_13 ? 12 : 13;
        String remedy = "use io.jccl:" + (BUILT_FOR_CUDA_13 ? "jccl-cuda12" : "jccl")
                + " .*, since this machine has libcudart.so." + cuda;
        assertThat(CudaMachine.withRuntime(cuda, folder).run(Job.jarWithoutFlags("doctor")))
                .containsPattern("warning +CUDA +libcudart.so.1\\d will not load.*" + remedy)
                .containsPattern("WARNING: JCCL: running on the host .*" + remedy);
    }

    @Test
    void onADriverThatIsOlderThanTheRuntimeTheWarningGivesTheRemedy() {
        Job job = Job.jarWithoutFlags().emulatedGpus(1).env("JCCL_EMULATOR_FAULTS", "cudaGetDeviceCount:35");
        assertThat(job.run().succeeded())
                .containsPattern("running on the host .*driver is too old for CUDA "
                        + (BUILT_FOR_CUDA_13 ? "13.*; use io.jccl:jccl-cuda12 " : "12.*; update the driver"));
    }

    @Test
    void aProgramBuiltOnOneCpuHasTheGlueForBoth() throws IOException {
        for (Path jar : new Path[] {Path.of(cuda12App), Job.JAR}) {
            for (String platform : new String[] {"linux-x86_64", "linux-arm64"}) {
                assertThat(PackagingIT.entries(jar))
                        .contains(
                                "org/bytedeco/javacpp/" + platform + "/libjnijavacpp.so",
                                "org/bytedeco/cuda/" + platform + "/libjnicudart.so",
                                "org/bytedeco/cuda/" + platform + "/libjninccl.so");
            }
        }
    }

    @Test
    void doctorSaysThatThePresetIsMissing() {
        Job job = Job.command(Job.JAVA, "-cp", Installed.file(".jar").toString(), "io.jccl.Doctor");
        assertThat(job.emulatedGpus(1).run().succeeded())
                .containsPattern("warning +preset +the class path lacks org.bytedeco:cuda")
                .containsPattern("ok +start-up +1 rank on the host");
    }

    @Test
    void doctorHasHelpAndRefusesOtherArguments() {
        assertThat(doctor("--help").run().succeeded()).startsWith("Usage: java -cp CLASS_PATH io.jccl.Doctor");
        assertThat(doctor("all").run())
                .isEqualTo(new Outcome(2, "JCCL: io.jccl.Doctor takes no arguments, but got \"all\"\n"));
    }

    private static Job doctor(String... arguments) {
        return Job.command(Stream.concat(Stream.of(Job.JAVA, "-cp", cuda12App, "io.jccl.Doctor"), Stream.of(arguments))
                .toArray(String[]::new));
    }
}
