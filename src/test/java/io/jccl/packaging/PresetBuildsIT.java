package io.jccl.packaging;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.testing.Job;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Builds for either preset, in a copy of the checkout, since they replace {@code target/jccl.jar}. */
@Tag("slow")
class PresetBuildsIT {
    @TempDir
    static Path checkout;

    @TempDir
    Path folder;

    @BeforeAll
    static void copyTheSources() throws IOException {
        for (String part : List.of(".mvn", "cmake", "native", "mpi-launch", "src")) {
            Projects.copy(Job.ROOT.resolve(part), checkout.resolve(part));
        }
        for (String file : List.of("pom.xml", "mvnw")) {
            Files.copy(Job.ROOT.resolve(file), checkout.resolve(file));
        }
    }

    @Test
    void runBuildsForTheMachinesRuntimeDriverAndGlibc() throws IOException {
        CudaMachine cuda13 = CudaMachine.withRuntime(13, folder);
        assertThat(CudaMachine.withRuntime(12, folder).run(doctor())).contains("CUDA 12 sees 2 GPUs", "on the nccl");
        assertThat(cuda13.run(doctor())).contains("CUDA 13 sees 2 GPUs", "on the nccl");
        assertThat(cuda13.run(doctor())).doesNotContain("building");

        Path tools = Files.createDirectory(folder.resolve("tools"));
        Path getconf = Files.writeString(tools.resolve("getconf"), "#!/bin/sh\necho glibc 2.28\n");
        Files.setPosixFilePermissions(getconf, PosixFilePermissions.fromString("rwxr-xr-x"));
        assertThat(cuda13.run(doctor().env("PATH", tools + ":" + System.getenv("PATH"))))
                .contains("JavaCPP's, for CUDA 12");

        assertThat(cuda13.run(doctor().env("JCCL_EMULATOR_FAULTS", "cudaGetDeviceCount:100")))
                .contains("JavaCPP's, for CUDA 13");
        assertThat(cuda13.run(doctor().env("JCCL_EMULATOR_FAULTS", "cudaGetDeviceCount:35")))
                .contains("JavaCPP's, for CUDA 12");
    }

    @Test
    void theCuda12ProfileBuildsTheRunnableJarForCuda12AndStillInstallsJcclForCuda13() throws IOException {
        Path repository = folder.resolve("repository");
        String plugins = "-Dmaven.repo.local.tail=" + Installed.REPOSITORY;
        Projects.maven(
                        checkout.resolve("pom.xml"),
                        repository,
                        plugins,
                        "-Pcuda12",
                        "-Dmaven.test.skip=true",
                        "-Dmaven.javadoc.skip=true",
                        "-Dspotless.check.skip=true",
                        "install")
                .run()
                .succeeded();
        Path pom = Projects.hello(Job.ROOT.resolve("examples"), "jccl", folder.resolve("hello"));
        Projects.maven(pom, repository, plugins, "package").run().succeeded();

        assertThat(CudaMachine.withRuntime(12, folder).run(java(checkout.resolve("target/jccl.jar"))))
                .containsPattern("back end: +nccl");
        assertThat(CudaMachine.withRuntime(13, folder).run(java(pom.resolveSibling("target/app.jar"))))
                .endsWith("on cuda:0\n");
    }

    private static Job java(Path jar) {
        return Job.command(Job.JAVA, "-jar", jar.toString());
    }

    private static Job doctor() {
        return Job.command(checkout.resolve("mpi-launch/run").toString(), "doctor")
                .env("MAVEN_ARGS", "-Dmaven.repo.local=" + Installed.REPOSITORY)
                .limit(Duration.ofMinutes(10));
    }
}
