package io.jccl.faults;

import static io.jccl.testing.Conditions.eventually;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;

/** Timed notes that ranks leave in a folder, for each other and for the test. They outlive any launcher and any link. */
record Notes(Path folder) {

    void write(String name, Object text) {
        try {
            Path draft = Files.writeString(folder.resolve(name + ".draft"), System.currentTimeMillis() + " " + text);
            Files.move(draft, folder.resolve(name), StandardCopyOption.ATOMIC_MOVE);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    boolean has(String name) {
        return Files.exists(folder.resolve(name));
    }

    String text(String name) {
        return read(name)[1];
    }

    long millis(String name) {
        return Long.parseLong(read(name)[0]);
    }

    Duration between(String earlier, String later) {
        return Duration.ofMillis(millis(later) - millis(earlier));
    }

    void await(String name) {
        eventually(name, () -> has(name));
    }

    /** Returns once all of the ranks are here, so that the time a JVM takes to start counts against no timeout. */
    void meet(int rank, int size) {
        write("pid." + rank, ProcessHandle.current().pid());
        for (int other = 0; other < size; other++) {
            await("pid." + other);
        }
    }

    private String[] read(String name) {
        try {
            return Files.readString(folder.resolve(name)).split(" ", 2);
        } catch (IOException e) {
            throw new AssertionError("no rank wrote the note " + name, e);
        }
    }
}
