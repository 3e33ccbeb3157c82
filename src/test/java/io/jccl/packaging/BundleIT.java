package io.jccl.packaging;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.testing.Job;
import io.jccl.testing.Rig;
import io.jccl.testing.Running;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The bundle, unpacked elsewhere and run with an empty environment, on the emulator laid out as Python's packages. */
@Tag("slow")
class BundleIT {
    private static final String FAULTS = "JCCL_EMULATOR_FAULTS";
    private static final String FAILURE_TRIALS =
            "passed  abort\npassed  timeout\npassed  killed peer\npassed  closing with a late peer\n";

    @TempDir
    static Path folder;

    private static Path emulator;

    @BeforeAll
    static void unpack() {
        String archive = folder.resolve("bundle.tar.gz").toString();
        Job.command(Job.ROOT.resolve("mpi-launch/bundle").toString(), archive)
                .limit(Duration.ofMinutes(10))
                .run()
                .succeeded();
        Job.command("tar", "xzf", archive, "-C", folder.toString()).run().succeeded();
        emulator = Job.emulatorLibraries();
    }

    @Test
    void itIsUnder50Megabytes() throws IOException {
        assertThat(Files.size(folder.resolve("bundle.tar.gz"))).isLessThan(50_000_000);
    }

    @Test
    void itRunsOneRankPerGpuAndEveryProbeAgreesWithTheEmulator(@TempDir Path home) throws IOException {
        kit(home, 3, 13).run().succeeded();
        assertThat(home.resolve("report"))
                .content()
                .contains(
                        "site-packages/nvidia/nccl/lib/libnccl.so.2",
                        "site-packages/nvidia/runtime/lib/libcudart.so.13",
                        "site-packages/nvidia/nvrtc/lib/libnvrtc.so.13")
                .containsPattern("\nNCCL_DEBUG=WARN\n/dev/shm: \\d+M, with \\d+M free\n")
                .contains("passed  doctor", "passed  check, 3 ranks on 3 GPUs", "passed  perf, 3 ranks on 3 GPUs")
                .contains("passed  example, 3 ranks on 3 GPUs", "pi = 3.141592653590 on 3 ranks")
                .contains(FAILURE_TRIALS)
                .containsAnyOf("passed  C baseline, 3 ranks on 3 GPUs", "there is no nvcc")
                .contains("The emulator's rules: 81 agree, 0 differ, 0 not probed.")
                .doesNotContain("FAILED");
    }

    /**
     * A CUDA 13 runtime that is installed on this machine cannot use the emulator's driver, as with an old real one. The
     * older NCCL makes the probes expect the other side of the rules that depend on the version.
     */
    @Test
    void onASingleGpuItAlsoRunsTwoRanksAndFallsBackOnCuda12(@TempDir Path home) throws IOException {
        kit(home, 1, 12).env("JCCL_EMULATOR_NCCL_VERSION", "22602").run().succeeded();
        assertThat(home.resolve("report"))
                .content()
                .contains("libcudart.so.12, which sees 1 GPUs")
                .contains(
                        "passed  check, 1 ranks on 1 GPUs",
                        "passed  check, 2 ranks on 1 GPUs",
                        "passed  example, 1 ranks on 1 GPUs",
                        "passed  example, 2 ranks on 1 GPUs",
                        "passed  perf, 2 ranks on 1 GPUs")
                .contains(FAILURE_TRIALS)
                .contains("not probed  destroy-on-one-host: it needs 2 GPUs", " agree, 0 differ, 8 not probed.")
                .doesNotContain("FAILED");
    }

    @Test
    void aFailureIsReportedAndChangesTheExitStatus(@TempDir Path home) throws IOException {
        kit(home, 2, 13, "--only", "check").env(FAULTS, "ncclAllGather:1").run().failed();
        assertThat(home.resolve("report"))
                .content()
                .contains("ncclAllGather failed", "FAILED  check, 2 ranks on 2 GPUs");
    }

    @Test
    void aKernelThatOutlivesItsFailedCallFailsTheTrial(@TempDir Path home) throws IOException {
        kit(home, 2, 13, "--only", "killed peer", "--time-limit", "90")
                .env(FAULTS, "ncclCommAbort:hang,ncclCommRevoke:hang")
                .run()
                .failed();
        assertThat(home.resolve("report"))
                .content()
                .contains("rank 0's allReduce threw", "FAILED  killed peer")
                .doesNotContain("GPU was idle");
    }

    @Test
    void aDifferenceFromTheEmulatorsRulesIsAFindingAndNoFailure(@TempDir Path home) throws IOException {
        // The fault makes cudaFree return success at once.
        kit(home, 2, 13, "--only", "probe memory")
                .env(FAULTS, "cudaFree:0")
                .run()
                .succeeded();
        assertThat(home.resolve("report"))
                .content()
                .contains(
                        "\nDIFFERS  Memory: cudaFree, while a kernel runs: does not wait (the emulator's rule: waits)")
                .contains("passed  probe memory", "The emulator's rules: 5 agree, 1 differ, 0 not probed.");
    }

    @Test
    void aProbeThatCannotExitStillPasses(@TempDir Path home) throws IOException {
        // The emulator registers an exit handler with on_exit. This puts one that never returns in its place.
        Path source = Files.writeString(home.resolve("stuck.cpp"), """
                #include <cstdlib>
                #include <unistd.h>
                extern "C" int on_exit(void (*)(int, void*), void*) noexcept {
                  return std::atexit([] { for (;;) pause(); });
                }
                """);
        String stuck = home.resolve("stuck.so").toString();
        Job.command("g++", "-shared", "-fPIC", "-o", stuck, source.toString())
                .run()
                .succeeded();
        kit(home, 1, 13, "--only", "probe devices")
                .env("LD_PRELOAD", stuck)
                .run()
                .succeeded();
        assertThat(home.resolve("report")).content().contains("Alarm clock", "passed  probe devices");
    }

    @Test
    void itEndsInTimeWithItsSummaryWhenStepsHang(@TempDir Path home) throws IOException {
        // With this timeout, JCCL itself would wait for longer than the whole run may take.
        kit(home, 1, 13, "--time-limit", "48")
                .env(FAULTS, "ncclCommInitRank:hang")
                .env("JCCL_TIMEOUT", "10m")
                .limit(Duration.ofSeconds(52))
                .run()
                .failed();
        assertThat(home.resolve("report"))
                .content()
                .contains("== summary, after 4", "FAILED  check, 1 ranks on 1 GPUs: stopped after 8 s")
                .contains("FAILED  check, 2 ranks on 1 GPUs: stopped", "NOT RUN  abort: the time was up");
        assertThat(kitProcesses()).isEmpty();
    }

    @Test
    void itAlsoEndsWhenLookingForAGpuHangs(@TempDir Path home) throws IOException {
        kit(home, 1, 13, "--time-limit", "18")
                .env(FAULTS, "cudaGetDeviceCount:hang")
                .limit(Duration.ofSeconds(22))
                .run()
                .failed();
        assertThat(home.resolve("report"))
                .content()
                .contains("FAILED  finding NCCL, CUDA and a GPU: stopped after 3 s");
    }

    @Test
    void aSignalEndsTheStepAndStillLeavesASummary(@TempDir Path home) throws IOException {
        try (Running running =
                kit(home, 2, 13, "--only", "check").env(FAULTS, "kernel:hang").start()) {
            running.awaitOutput(
                    output -> output.contains("== check") && !kitProcesses().isEmpty());
            running.process().destroy();
            running.await().failed();
        }
        assertThat(home.resolve("report")).content().contains("== summary", "FAILED  the run was interrupted");
        assertThat(kitProcesses()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"--time-limit, 8m, it must be a number of seconds", "--only, chekc, no step has \"chekc\" in its title"
    })
    void itRefusesBadArguments(String flag, String value, String message, @TempDir Path home) throws IOException {
        assertThat(kit(home, 1, 13, flag, value).run().failed()).contains(message);
    }

    /** The bundle's JVMs that are alive, once those that were just killed have had time to go. */
    private static List<ProcessHandle> kitProcesses() {
        Rig.sleep(Duration.ofSeconds(1));
        return ProcessHandle.allProcesses()
                .filter(process -> process.info().command().orElse("").startsWith(folder.toString()))
                .toList();
    }

    /** Of the job's environment, only JCCL's variables and LD_PRELOAD reach the script. */
    private static Job kit(Path home, int gpus, int cuda, String... arguments) throws IOException {
        Path packages = home.resolve(".local/lib/python3.12/site-packages/nvidia");
        place("libnccl.so.2", packages.resolve("nccl/lib"));
        place("libcudart.so." + cuda, packages.resolve("runtime/lib"));
        place("libnvrtc.so." + cuda, packages.resolve("nvrtc/lib"));
        place("libcuda.so.1", home.resolve("driver"));
        Stream<String> command = Stream.of(
                "bash",
                "-c",
                "exec env --ignore-environment --chdir=\"$0\" $(env | grep -E '^(JCCL_|LD_PRELOAD=)') \"$@\"",
                home.toString(),
                "HOME=" + home,
                "LD_LIBRARY_PATH=" + home.resolve("driver"),
                "JCCL_EMULATOR_GPUS=" + gpus,
                folder.resolve("jccl-bundle/run").toString(),
                "--report",
                "report",
                "--max-bytes",
                "4096");
        return Job.command(Stream.concat(command, Stream.of(arguments)).toArray(String[]::new))
                .withoutEnv("JCCL_TIMEOUT")
                .limit(Duration.ofMinutes(8));
    }

    private static void place(String library, Path into) throws IOException {
        Files.copy(emulator.resolve(library), Files.createDirectories(into).resolve(library));
    }
}
