package io.jccl.packaging;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.jccl.launch.Peers;
import io.jccl.testing.Job;
import io.jccl.testing.Overlapped;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Builds and lints the DJL example outside the checkout, and runs it on DJL's PyTorch engine, with no network. */
@Overlapped
@Tag("peers")
class DjlExampleIT {
    @TempDir
    static Path folder;

    private static String app;
    private static String alone;

    @BeforeAll
    static void buildAndTrainOneProcess() throws IOException {
        Projects.copy(Job.ROOT.resolve("examples"), folder);
        Projects.copy(Job.ROOT.resolve(".mvn"), folder.resolve(".mvn"));
        Projects.maven(folder.resolve("pom.xml"), Installed.REPOSITORY, "-Pdjl", "--projects", "djl", "package")
                .run()
                .succeeded();
        app = folder.resolve("djl/target/app.jar").toString();
        // This run also fills DJL's cache, before several ranks could race to do so.
        alone = runOffline(1, "-jar", app);
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 3})
    void ranksThatStartApartEndWithEqualWeightsAndTheLossOfOneProcess(int ranks) {
        String together = runOffline(ranks, "-jar", app);
        assertThat(wordsAfter("first weights", together)).hasSize(ranks).doesNotHaveDuplicates();
        List<String> last = wordsAfter("last weights", together);
        assertThat(last).hasSize(ranks).containsOnly(last.get(0));

        List<Double> expected = losses(alone);
        List<Double> losses = losses(together);
        assertThat(losses).hasSize(8);
        assertThat(losses.get(7)).isLessThan(losses.get(0) / 3);
        for (int epoch = 0; epoch < losses.size(); epoch++) {
            assertThat(losses.get(epoch)).as(together).isCloseTo(expected.get(epoch), within(1e-5));
        }
    }

    @Test
    void memoryThatIsNotTheTensorsOwnIsRefusedWithTheReason(@TempDir Path classes) {
        String javac = Path.of(Job.JAVA).resolveSibling("javac").toString();
        Job.command(javac, "-proc:none", "-cp", app, "-d", classes.toString(), "src/test/resources/djl/Refusals.java")
                .run()
                .succeeded();
        String copy = ", so DJL would hand out a copy; ";
        assertThat(runOffline(1, "-cp", app + File.pathSeparator + classes, "example.Refusals")
                        .lines())
                .containsSubsequence(
                        "largest: accepted",
                        "huge: it has 2147483648 bytes, and DJL cannot hand out 2 GiB or more; split the parameter",
                        "sparse: it is sparse" + copy + "use a dense tensor",
                        "integers: it holds int32; use a floating type",
                        "gpu: it is on gpu(0)" + copy + "train on the CPU",
                        "missing: the gradient of weight does not exist, as no backward pass has reached it;"
                                + " freeze unused parameters",
                        "plain: accepted",
                        "again: accepted",
                        "moved: the gradient of weight has moved since the plan was made, so the plan would miss it;"
                                + " change gradients in place, or make a new Replica",
                        "frozen: the plan averages [weight], but the trained parameters are now []; make a new Replica",
                        "transposed weights: the parameter weight is not contiguous" + copy
                                + "make the parameter contiguous",
                        "transposed gradient: the gradient of weight is not contiguous" + copy
                                + "make the parameter contiguous",
                        "shared: accepted");
    }

    /** The only way to run DJL here: by default it reports its use, and asks a cloud metadata address. */
    private static String runOffline(int ranks, String... program) {
        Job job = Job.command(Job.JAVA)
                .jvm("-Dai.djl.offline=true", "-Dai.djl.pytorch.num_threads=1", "-XX:TieredStopAtLevel=1")
                .jvm(program)
                .env("OPT_OUT_TRACKING", "true")
                .env("DJL_OFFLINE", "true")
                .env("DJL_CACHE_DIR", folder.resolve("cache").toString());
        return Peers.isolated(ranks == 1 ? job : job.mpirun(ranks)).run().succeeded();
    }

    private static List<Double> losses(String output) {
        return wordsAfter("loss", output).stream().map(Double::valueOf).toList();
    }

    private static List<String> wordsAfter(String label, String output) {
        return Pattern.compile(label + " (\\S+)")
                .matcher(output)
                .results()
                .map(match -> match.group(1))
                .toList();
    }
}
