package io.jccl.packaging;

import io.jccl.internal.os.Build;
import java.nio.file.Path;

/** What {@code mvn install} left in the local Maven repository. */
final class Installed {
    static final Path REPOSITORY = Path.of(System.getProperty("maven.repository"));

    private Installed() {}

    /** The library's file with that ending, such as {@code -sources.jar}. */
    static Path file(String ending) {
        return REPOSITORY.resolve("io/jccl/jccl").resolve(Build.version()).resolve("jccl-" + Build.version() + ending);
    }
}
