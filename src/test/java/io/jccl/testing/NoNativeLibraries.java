package io.jccl.testing;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import java.util.zip.ZipFile;

/** The tests' class path, with the native libraries taken out of the packaged jar, and without any other entry that has some. */
final class NoNativeLibraries {
    static final String CLASS_PATH = make();

    private NoNativeLibraries() {}

    private static String make() {
        try {
            Path jar = Files.createTempDirectory("jccl-plain").resolve("jccl.jar");
            jar.getParent().toFile().deleteOnExit();
            Files.copy(Job.JAR, jar).toFile().deleteOnExit();
            try (FileSystem zip = FileSystems.newFileSystem(jar)) {
                for (Path library : librariesIn(zip.getPath("/"))) {
                    Files.delete(library);
                }
            }
            List<String> entries = new ArrayList<>(List.of(jar.toString()));
            for (String entry : ClassArchive.CLASS_PATH.split(File.pathSeparator, -1)) {
                if (!hasLibraries(Path.of(entry))) {
                    entries.add(entry);
                }
            }
            return String.join(File.pathSeparator, entries);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static boolean hasLibraries(Path entry) throws IOException {
        if (!Files.isRegularFile(entry)) {
            return Files.isDirectory(entry.resolve("META-INF/jccl"));
        }
        try (ZipFile zip = new ZipFile(entry.toFile())) {
            return zip.stream().anyMatch(file -> file.getName().endsWith(".so"));
        }
    }

    private static List<Path> librariesIn(Path root) throws IOException {
        try (Stream<Path> files = Files.walk(root)) {
            return files.filter(file -> file.toString().endsWith(".so")).toList();
        }
    }
}
