package io.jccl.packaging;

import io.jccl.internal.os.Build;
import java.nio.file.Path;

/** What {@code mvn install} left in the local Maven repository. */
final class Installed {
    static final Path REPOSITORY = Path.of(System.getProperty("maven.repository"));

    private Installed() {}

    /** The library's file with that ending, such as {@code -sources.jar}. */
    static Path file(String ending) {
        return file("jccl", ending);
    }

    static Path file(String artifact, String ending) {
        return REPOSITORY.resolve(
                Path.of("io/jccl", artifact, Build.version(), artifact + "-" + Build.version() + ending));
    }
}
