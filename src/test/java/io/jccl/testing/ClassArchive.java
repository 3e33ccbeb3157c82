package io.jccl.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.spi.ToolProvider;

/**
 * A class data sharing archive of what the tests' JVMs load. The tests start some hundreds of JVMs, and each would
 * otherwise spend a quarter of its time parsing and verifying the same classes.
 *
 * <p>It is made on first use, in the folder that the property {@code test.archives} names. Without that there is none.
 */
final class ClassArchive {
    /** The packaged jar, the tests and their libraries. A JVM can use the archive only if its class path starts so. */
    static final String CLASS_PATH;

    /** What makes a JVM of the tests' own JDK use the archive. */
    static final List<String> FLAGS;

    static {
        String folder = System.getProperty("test.archives");
        String classPath = Job.JAR + File.pathSeparator + System.getProperty("java.class.path");
        try {
            Path own = folder == null
                    ? null
                    : Files.createTempDirectory(Files.createDirectories(Path.of(folder)), "archive");
            CLASS_PATH = own == null ? classPath : withFoldersAsJars(classPath, own);
            FLAGS = own == null ? List.of() : List.of("-XX:SharedArchiveFile=" + record(own));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private ClassArchive() {}

    /** Only classes from jars can be archived. */
    private static String withFoldersAsJars(String classPath, Path into) {
        List<String> entries = new ArrayList<>();
        for (String entry : classPath.split(File.pathSeparator, -1)) {
            if (Files.isDirectory(Path.of(entry)) && !entry.isEmpty()) {
                String jar = into.resolve(entries.size() + ".jar").toString();
                ToolProvider tool = ToolProvider.findFirst("jar").orElseThrow();
                assertThat(tool.run(System.out, System.err, "-c0f", jar, "-C", entry, "."))
                        .isZero();
                entries.add(jar);
            } else if (!entry.isEmpty()) {
                entries.add(entry);
            }
        }
        return String.join(File.pathSeparator, entries);
    }

    /** One rank of the contract suite loads most of what any job does. */
    private static Path record(Path folder) {
        Path archive = folder.resolve("classes.jsa");
        Job.command(Job.JAVA)
                .jvm("-cp", CLASS_PATH, "-XX:ArchiveClassesAtExit=" + archive)
                .jvm(Job.QUICK_START)
                .jvm("io.jccl.contract.RankMain", folder.toString(), "own-mpi", "nccl", "one-machine")
                .under("env")
                .mpirun(1)
                .emulatedGpus(1)
                .run()
                .succeeded();
        return archive;
    }
}
