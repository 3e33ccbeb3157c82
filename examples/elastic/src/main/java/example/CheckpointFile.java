package example;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;

/** A file that holds one whole checkpoint, the old or the new, whenever its writer is killed. */
final class CheckpointFile {
    private final Path folder;
    private final Path file;

    CheckpointFile(Path folder) {
        this.folder = folder;
        file = folder.resolve("checkpoint");
    }

    /** Returns no bytes if nothing has been saved. */
    byte[] read() throws IOException {
        try {
            return Files.readAllBytes(file);
        } catch (NoSuchFileException e) {
            return new byte[0];
        }
    }

    void replace(byte[] bytes) throws IOException {
        // The name is unique because an earlier attempt's rank 0 may still be writing, on a machine that was given up
        // for lost.
        Path partial = Files.createTempFile(Files.createDirectories(folder), "checkpoint", ".partial");
        Files.write(partial, bytes);
        // Otherwise a power cut could leave the new name on the disk without its data.
        flush(partial);
        Files.move(partial, file, ATOMIC_MOVE);
        flush(folder);
    }

    private static void flush(Path path) throws IOException {
        try (FileChannel channel = FileChannel.open(path)) {
            channel.force(true);
        }
    }
}
