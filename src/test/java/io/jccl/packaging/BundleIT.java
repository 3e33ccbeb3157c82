package io.jccl.packaging;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.testing.Job;
import io.jccl.testing.Outcome;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The bundle, unpacked elsewhere and run with an empty environment, on the emulator laid out as Python's packages. */
@Tag("slow")
class BundleIT {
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
    void itRunsOneRankPerGpu(@TempDir Path home) throws IOException {
        run(home, 3, 13, "").succeeded();
        assertThat(home.resolve("report"))
                .content()
                .contains(
                        "site-packages/nvidia/nccl/lib/libnccl.so.2",
                        "site-packages/nvidia/runtime/lib/libcudart.so.13")
                .contains("passed  doctor", "passed  check, 3 ranks on 3 GPUs", "passed  perf, 3 ranks on 3 GPUs")
                .containsAnyOf("passed  C baseline, 3 ranks on 3 GPUs", "There is no nvcc")
                .doesNotContain("FAILED");
    }

    /** A CUDA 13 runtime that is installed on this machine cannot use the emulator's driver, as with an old real one. */
    @Test
    void onASingleGpuItAlsoRunsTwoRanksAndFallsBackOnCuda12(@TempDir Path home) throws IOException {
        run(home, 1, 12, "").succeeded();
        assertThat(home.resolve("report"))
                .content()
                .contains("libcudart.so.12, which sees 1 GPUs")
                .contains(
                        "passed  check, 1 ranks on 1 GPUs",
                        "passed  check, 2 ranks on 1 GPUs",
                        "passed  perf, 2 ranks on 1 GPUs")
                .doesNotContain("FAILED");
    }

    @Test
    void aFailureIsReportedAndChangesTheExitStatus(@TempDir Path home) throws IOException {
        run(home, 2, 13, "ncclAllGather:1").failed();
        assertThat(home.resolve("report"))
                .content()
                .contains("ncclAllGather failed", "FAILED  check, 2 ranks on 2 GPUs");
    }

    private static Outcome run(Path home, int gpus, int cuda, String faults) throws IOException {
        Path packages = home.resolve(".local/lib/python3.12/site-packages/nvidia");
        place("libnccl.so.2", packages.resolve("nccl/lib"));
        place("libcudart.so." + cuda, packages.resolve("runtime/lib"));
        place("libcuda.so.1", home.resolve("driver"));
        return Job.command(
                        "env",
                        "--ignore-environment",
                        "--chdir=" + home,
                        "HOME=" + home,
                        "LD_LIBRARY_PATH=" + home.resolve("driver"),
                        "JCCL_EMULATOR_GPUS=" + gpus,
                        "JCCL_EMULATOR_FAULTS=" + faults,
                        folder.resolve("jccl-bundle/run").toString(),
                        "--report",
                        "report",
                        "--max-bytes",
                        "4096")
                .run();
    }

    private static void place(String library, Path into) throws IOException {
        Files.copy(emulator.resolve(library), Files.createDirectories(into).resolve(library));
    }
}
