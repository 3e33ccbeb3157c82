package io.jccl.internal.cli.perf;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.jccl.internal.cli.Commands;
import io.jccl.internal.cli.Main;
import io.jccl.testing.Job;
import io.jccl.testing.Outcome;
import io.jccl.testing.Overlapped;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Overlapped
class PerfIT {
    private static final int RANKS = 3;

    /** Runs many command lines in one job. Only rank 0 prints its exit statuses, so that no lines get spliced. */
    static final class Sweeps {
        private Sweeps() {}

        public static void main(String[] commandLines) {
            for (String line : commandLines) {
                int status = Commands.execute(("perf " + line).split(" ", -1));
                if (System.getenv().getOrDefault("OMPI_COMM_WORLD_RANK", "0").equals("0")) {
                    System.out.println("status " + status);
                }
            }
        }
    }

    @Test
    void aSweepPrintsThirteenColumnsOnceAndWritesJsonWithoutTheEnvironment(@TempDir Path folder) throws IOException {
        Path file = folder.resolve("out.json");
        String output = Job.main(
                        Main.class, "perf", "all_reduce_perf", "-b", "8", "-e", "2M", "-f", "64", "-J", file.toString())
                .jvm("-Duser.language=de")
                .env("JCCL_BACKEND", "host")
                .env("SOME_TOKEN", "not-for-the-file")
                .mpirun(RANKS)
                .run()
                .succeeded();

        assertThat(output)
                .containsPattern("# +size +count +type +redop +root( +time +algbw +busbw +#wrong){2} \n")
                .containsOnlyOnce("# Out of bounds values : 0 OK")
                .containsPattern("# Avg bus bandwidth    : \\d+\\.\\d+");
        assertThat(rows(output)).extracting(row -> row.get(0)).containsExactly("8", "512", "32768", "2097152");
        assertThat(rows(output)).allSatisfy(row -> assertThat(String.join(" ", row))
                .matches("\\d+ \\d+ float sum -1(( [\\d.]+){3} 0){2}"));

        String text = Files.readString(file);
        assertThat(text).doesNotContain("not-for-the-file", "\"env\"");
        JsonObject json = JsonParser.parseString(text).getAsJsonObject();
        assertThat(json.getAsJsonObject("config").getAsJsonArray("devices")).hasSize(RANKS);
        assertThat(json.getAsJsonArray("results")).hasSize(4).allSatisfy(PerfIT::hasAnAllReducesBandwidths);
    }

    @Tag("slow")
    @ParameterizedTest
    @ValueSource(strings = {"host", "nccl"})
    void everyCollectiveValidates(String backend) {
        String sizes = " -b 8 -e 40K -f 64 -w 0 -n 3";
        Job job = Job.main(
                        Sweeps.class,
                        "all_reduce -b 1000 -e 1000 -w 0 -n 1 -d all -o all",
                        "broadcast -r all -z 1 -a 0" + sizes,
                        "reduce -r 2 -o avg -d bfloat16 -z 2 -a 2" + sizes,
                        "all_gather -z 3 -a 3" + sizes,
                        "reduce_scatter -c 2" + sizes,
                        "gather -r 1" + sizes,
                        "scatter -r 2 -d int8" + sizes,
                        "alltoall" + sizes,
                        "alltoallv -m 2" + sizes,
                        "sendrecv" + sizes,
                        "all_reduce -g 2")
                .env("JCCL_BACKEND", backend)
                .mpirun(RANKS);
        String output =
                (backend.equals("nccl") ? job.emulatedGpus(RANKS) : job).run().succeeded();

        assertThat(output.lines().filter(line -> line.startsWith("status")))
                .hasSize(11)
                .filteredOn(line -> !line.equals("status 0"))
                .containsExactly("status 2");
        assertThat(output)
                .contains(
                        backend.equals("nccl")
                                ? "device  2 [0000:03:00] Emulated GPU\n"
                                : "device  0 [0000:00:00] host\n")
                .containsOnlyOnce("-g times -t is 2; expected 1 in a job of 3 processes")
                .doesNotContain("gpu emulator:");
        List<List<String>> rows = rows(output);
        assertThat(rows)
                .hasSize(10 * 5 + 3 * RANKS + 8 * 3)
                .extracting(row -> row.get(8))
                .containsOnly("0");
        int firstWithoutInPlace = rows.size() - 3 * 3;
        assertThat(rows.subList(0, firstWithoutInPlace))
                .extracting(row -> row.get(12))
                .containsOnly("0");
        assertThat(rows.subList(firstWithoutInPlace, rows.size()))
                .extracting(row -> row.get(12))
                .containsOnly("N/A");
        assertThat(rows)
                .extracting(row -> String.join(" ", row.subList(0, 5)))
                .contains("1000 125 double max -1", "512 128 float none 2", "32736 10912 int8 none 2");
    }

    @Test
    void aHarnessesLineRunsOnTheGpusOfOneProcess() {
        Outcome outcome = Job.jar(
                        "perf",
                        "build/hypercube_perf_mpi",
                        "-b",
                        "1KB",
                        "-e",
                        "8GB",
                        "-f",
                        "64",
                        "-g",
                        "2",
                        "-t",
                        "2",
                        "-n",
                        "9",
                        "-n",
                        "2",
                        "-w",
                        "0",
                        "--cudagraph",
                        "0")
                .emulatedGpus(4)
                .env("JCCL_EMULATOR_MEMORY", "40000000")
                .env("NCCL_TESTS_MIN_BW", "100000")
                .run();
        assertThat(outcome.output())
                .contains(
                        "# nThread 2 nGpus 2 ",
                        "device  3 [0000:04:00] Emulated GPU\n",
                        "# Out of bounds values : 0 OK")
                .containsPattern("# Reducing maxBytes to 17\\d{6} due to memory limitation")
                .containsPattern("# Avg bus bandwidth    : \\S+ FAILED")
                .doesNotContain("gpu emulator:");
        assertThat(rows(outcome.output())).extracting(row -> row.get(0)).containsExactly("1024", "65536", "4194304");
        assertThat(outcome.status()).isEqualTo(1);
    }

    @Test
    void whatCannotWorkIsRefusedBeforeTheSweep(@TempDir Path folder) {
        Outcome outcome = Job.main(Sweeps.class, "broadcast -r 1", "broadcast -J " + folder.resolve("missing/out.json"))
                .run();
        assertThat(outcome.succeeded())
                .containsSubsequence("-r is 1; expected a rank below 1", "status 2", "cannot write", "status 1")
                .doesNotContain("#");
    }

    @Test
    void aVariableChoosesTheGpuAndALoweredSizeFitsIt() {
        String output = Job.jar("perf", "all_reduce", "-b", "1G", "-e", "1G", "-n", "1", "-w", "0")
                .emulatedGpus(3)
                .env("JCCL_EMULATOR_MEMORY", "4000000")
                .env("NCCL_TESTS_DEVICE", "2")
                .run()
                .succeeded();
        assertThat(output).contains("device  2 [0000:03:00] Emulated GPU\n", "# Reducing maxBytes to ");
        assertThat(rows(output)).hasSize(1);
    }

    @Test
    void aUsageErrorComesBeforeStartUp() {
        Outcome outcome = Job.jar("perf", "all_reduce", "-n", "0")
                .env("JCCL_BACKEND", "neither")
                .run();
        assertThat(outcome.status()).isEqualTo(2);
        assertThat(outcome.output()).startsWith("JCCL: -n is 0").doesNotContain("neither");
    }

    private static void hasAnAllReducesBandwidths(JsonElement result) {
        JsonObject half = result.getAsJsonObject().getAsJsonObject("out_of_place");
        double expected = result.getAsJsonObject().get("size").getAsDouble()
                / half.get("time").getAsDouble()
                / 1e3;
        assertThat(half.get("alg_bw").getAsDouble()).isCloseTo(expected, withinPercentage(0.001));
        assertThat(half.get("bus_bw").getAsDouble()).isCloseTo(expected * 4 / 3, withinPercentage(0.001));
    }

    private static List<List<String>> rows(String output) {
        return output.lines()
                .filter(line -> line.matches(" +\\d+ .*"))
                .map(line -> List.of(line.strip().split(" +", -1)))
                .toList();
    }
}
