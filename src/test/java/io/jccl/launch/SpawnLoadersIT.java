package io.jccl.launch;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.jccl.Jccl;
import io.jccl.testing.Job;
import io.jccl.testing.Overlapped;
import java.io.File;
import java.io.IOException;
import java.net.URI;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.spi.ToolProvider;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code Jccl.spawn} of a program that is not on the JVM's class path. */
@Tag("slow")
@Overlapped
class SpawnLoadersIT {
    private static final String MAIN = """
            package app;

            import io.jccl.Jccl;

            public class Main {
                public static void main(String[] args) {
                    if (args.length == 0) {
                        System.exit(Jccl.spawn(2, Main.class, "rank"));
                    }
                    Jccl.run(world -> System.out.println(
                            "rank " + world.rank() + " of " + world.size() + " in " + Main.class.getModule().getName()));
                }
            }
            """;

    @TempDir
    static Path folder;

    private static Path classes;

    @BeforeAll
    static void compile() throws IOException {
        classes = folder.resolve("the classes");
        Path main = Files.writeString(folder.resolve("Main.java"), MAIN);
        Path module = Files.writeString(folder.resolve("module-info.java"), "module app { requires io.jccl; }");
        run("javac", "-p", Job.JAR.toString(), "-d", classes.toString(), module.toString(), main.toString());
    }

    @Test
    void aModuleThatExportsNothingRunsAsAModule() {
        assertThat(Job.command(Job.JAVA, "-p", Job.JAR + File.pathSeparator + classes, "-m", "app/app.Main")
                        .run()
                        .succeeded())
                .contains("rank 0 of 2 in app", "rank 1 of 2 in app");
    }

    @Test
    void aProgramThatABuildToolLoadedFromFilesRuns() {
        assertThat(Job.main(BuildTool.class, Job.JAR.toString(), classes.toString())
                        .run()
                        .succeeded())
                .contains("rank 0 of 2 in null", "rank 1 of 2 in null");
    }

    /** Spring Boot's loader has such URLs. */
    @Test
    void aProgramFromAFolderWithinAJarIsRefusedWithTheRemedy() throws IOException, ClassNotFoundException {
        Path jar = folder.resolve("boot.jar");
        Path inner = Files.createDirectories(folder.resolve("BOOT-INF/classes/app"));
        Files.copy(classes.resolve("app/Main.class"), inner.resolve("Main.class"));
        run("jar", "-cf", jar.toString(), "-C", folder.toString(), "BOOT-INF");
        URL url = URI.create("jar:" + jar.toUri() + "!/BOOT-INF/classes/").toURL();
        try (URLClassLoader loader = new URLClassLoader(new URL[] {url})) {
            Class<?> main = loader.loadClass("app.Main");
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> Jccl.spawn(2, main, "rank"))
                    .withMessageContainingAll("could not load app.Main", "Spring Boot", "extract");
        }
    }

    private static void run(String tool, String... arguments) {
        assertThat(ToolProvider.findFirst(tool).orElseThrow().run(System.out, System.err, arguments))
                .isZero();
    }

    /** Loads a program as Maven's {@code exec:java} does. */
    static final class BuildTool {
        private BuildTool() {}

        public static void main(String[] args) throws IOException, ReflectiveOperationException {
            URL[] urls = {
                Path.of(args[0]).toUri().toURL(), Path.of(args[1]).toUri().toURL()
            };
            try (URLClassLoader loader = new URLClassLoader(urls, ClassLoader.getPlatformClassLoader())) {
                loader.loadClass("app.Main").getMethod("main", String[].class).invoke(null, (Object) new String[0]);
            }
        }
    }
}
