package io.jccl.startup;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.testing.Job;
import io.jccl.testing.Outcome;
import io.jccl.testing.Overlapped;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The jar as the README starts it: no JVM flag, and no setting of JCCL's. */
@Overlapped
class PlainCommandIT {
    @TempDir
    Path folder;

    @ParameterizedTest
    @MethodSource("io.jccl.testing.Job#jdks")
    void runsOnTheHostWithNothingOnStandardError(String jdk) {
        assertThat(runQuietly(plain(jdk).mpirun(3).env("CUDA_VISIBLE_DEVICES", "")))
                .containsPattern("ranks: +3\naddress: +127.0.0.1\nback end: +host\nstart-up: +MPI, .*Java bindings")
                .containsPattern("rank 2: .*, device host");
    }

    @Tag("slow")
    @ParameterizedTest
    @MethodSource("io.jccl.testing.Job#jdks")
    void runsOnEmulatedGpusWithNothingOnStandardError(String jdk) {
        assertThat(runQuietly(plain(jdk).mpirun(2).emulatedGpus(2)))
                .containsPattern("back end: +nccl")
                .containsPattern("rank 0: .*, device cuda:0\nrank 1: .*, device cuda:1");
    }

    @ParameterizedTest
    @MethodSource("io.jccl.testing.Job#jdks")
    void runsAloneWithAnEmptyPathAndLoadsNoMpi(String jdk) throws IOException {
        Path linkerLog = Files.createDirectory(folder.resolve("linker"));
        Job job = plain(jdk).under("env", "PATH=", "LD_DEBUG=files", "LD_DEBUG_OUTPUT=" + linkerLog.resolve("log"));

        assertThat(runQuietly(job)).containsPattern("ranks: +1\naddress: +127.0.0.1");

        // The dynamic linker writes a log for each process, so a single one also rules out a subprocess.
        assertThat(linkerLog.toFile().listFiles())
                .singleElement()
                .satisfies(log -> assertThat(log).content().contains("libjccl").doesNotContain("libmpi"));
    }

    @Test
    void aBadSettingIsAUsageErrorOfOneLine() {
        assertThat(Job.jarWithoutFlags().env("JCCL_BACKEND", "gpu").run())
                .isEqualTo(new Outcome(2, "JCCL: JCCL_BACKEND is \"gpu\"; it must be auto, nccl or host\n"));
    }

    private static Job plain(String jdk) {
        return Job.jarWithoutFlags().java(jdk + "/bin/java").withoutEnv("JCCL_TIMEOUT");
    }

    private String runQuietly(Job job) {
        Path errors = folder.resolve("errors");
        Outcome outcome = job.under("bash", "-c", "exec \"$@\" 2>\"$0\"", errors.toString())
                .run();
        assertThat(errors).content().isEmpty();
        assertThat(outcome.succeeded())
                .containsPattern("allreduce of \\d+ floats: ok\nbroadcast from rank \\d: ok\nbarrier: ok\n");
        return outcome.output();
    }
}
