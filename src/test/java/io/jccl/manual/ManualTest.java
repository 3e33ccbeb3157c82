package io.jccl.manual;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.BackendKind;
import io.jccl.Communicator;
import io.jccl.DeviceBuffer;
import io.jccl.Jccl;
import io.jccl.Options;
import io.jccl.store.FileStore;
import io.jccl.store.Store;
import io.jccl.testing.Job;
import io.jccl.testing.Rig;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Future;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ManualTest {
    private static final long[] COUNTS = {2, 0, 3};

    @Test
    void everyJavaBlockCompiles(@TempDir Path folder) throws IOException {
        List<String> compiled = new ArrayList<>();
        for (String page : pages()) {
            if (!Snippets.of(page, "java").isEmpty()) {
                Snippets.compile(page, Files.createTempDirectory(folder, "page"));
                compiled.add(page);
            }
        }
        assertThat(compiled).contains("README.md", "docs/api.md", "docs/migrating.md");
    }

    @Test
    void theReadmesProgramIsTheFirstExample() throws IOException {
        assertThat(Snippets.of("README.md", "java").get(0))
                .isEqualTo(Files.readString(Job.ROOT.resolve("examples/hello/src/main/java/example/Hello.java")));
    }

    @Test
    void theReadmesDependencyIsTheFirstExamples() throws IOException {
        assertThat(Files.readString(Job.ROOT.resolve("examples/hello/pom.xml")))
                .containsIgnoringWhitespaces(Snippets.of("README.md", "xml").get(0));
    }

    @Test
    void linksLeadToFilesAndTheReadmeListsEveryPage() throws IOException {
        for (String page : pages()) {
            Path file = Job.ROOT.resolve(page);
            Pattern.compile("]\\((?!https?:)([^)#]+)")
                    .matcher(Files.readString(file))
                    .results()
                    .forEach(link -> assertThat(file.resolveSibling(link.group(1)))
                            .as(page)
                            .exists());
            if (page.startsWith("docs/")) {
                assertThat(Job.ROOT.resolve("README.md")).content().contains("(" + page + ")");
            }
        }
    }

    @Test
    void theRecipesForVaryingCountsWork(@TempDir Path folder) throws Exception {
        Snippets.compile("docs/migrating.md", folder);
        try (URLClassLoader loader = new URLClassLoader(
                        new URL[] {folder.toUri().toURL()}, getClass().getClassLoader());
                Store store = FileStore.open(folder.resolve("store"))) {
            Class<?> recipes = loader.loadClass("Varying");
            Options options = Options.defaults()
                    .withBackend(BackendKind.HOST)
                    .withStore(store)
                    .withTimeout(Duration.ofSeconds(60));
            List<Future<String>> results = new ArrayList<>();
            for (int rank = 0; rank < COUNTS.length; rank++) {
                Options ofRank = options.withRank(rank, COUNTS.length);
                results.add(Rig.inThread(() -> gatherBothWays(recipes, ofRank)));
            }
            assertThat(results.get(0).get()).isEqualTo("[0, 0, 0, 0, 0] [1, 1, 3, 3, 3]");
            assertThat(results.get(1).get()).isEqualTo("[0, 0, 0, 0, 0] [1, 1, 3, 3, 3]");
            assertThat(results.get(2).get()).isEqualTo("[1, 1, 3, 3, 3] [1, 1, 3, 3, 3]");
        }
    }

    private static String gatherBothWays(Class<?> recipes, Options options) throws ReflectiveOperationException {
        try (Communicator world = Jccl.init(options)) {
            int[] mine = new int[(int) COUNTS[world.rank()]];
            Arrays.fill(mine, world.rank() + 1);
            int[] gathered = new int[5];
            int[] everywhere = new int[5];
            recipes.getMethod(
                            "gatherv",
                            Communicator.class,
                            DeviceBuffer.class,
                            DeviceBuffer.class,
                            long[].class,
                            int.class)
                    .invoke(null, world, DeviceBuffer.wrap(mine), DeviceBuffer.wrap(gathered), COUNTS, 2);
            recipes.getMethod("allGatherv", Communicator.class, DeviceBuffer.class, DeviceBuffer.class, long[].class)
                    .invoke(null, world, DeviceBuffer.wrap(mine), DeviceBuffer.wrap(everywhere), COUNTS);
            return Arrays.toString(gathered) + " " + Arrays.toString(everywhere);
        }
    }

    private static List<String> pages() throws IOException {
        try (Stream<Path> docs = Files.list(Job.ROOT.resolve("docs"))) {
            return Stream.concat(
                            Stream.of("README.md", "examples/README.md", "bench/README.md"),
                            docs.map(file -> "docs/" + file.getFileName()).filter(name -> name.endsWith(".md")))
                    .toList();
        }
    }
}
