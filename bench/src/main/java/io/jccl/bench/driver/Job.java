package io.jccl.bench.driver;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** A launcher with its ranks, and a temporary folder. Closing it removes both. */
final class Job implements AutoCloseable {
    private static final long LIMIT_SECONDS = 120;

    private final String name;
    private final Path folder;
    private final Process process;

    /** Takes over a folder from {@link #newFolder}. */
    Job(String name, Placement placement, List<String> program, Path folder) throws IOException {
        this.name = name;
        this.folder = folder;
        process = Programs.start(placement, program, folder);
    }

    static Path newFolder() throws IOException {
        return Files.createTempDirectory("jccl-bench");
    }

    void onExit(Runnable action) {
        Thread watcher = new Thread(() -> {
            process.onExit().join();
            action.run();
        });
        watcher.setDaemon(true);
        watcher.start();
    }

    /** Waits for the job to end, and throws unless it succeeded. */
    void await() throws IOException {
        if (!endsWithin(LIMIT_SECONDS)) {
            throw failure("did not end within " + LIMIT_SECONDS + " s");
        }
        if (process.exitValue() != 0) {
            throw failure("ended with status " + process.exitValue());
        }
    }

    IOException failure(String what) throws IOException {
        return new IOException(name + " " + what + ". Its output:\n" + output());
    }

    String output() throws IOException {
        return Files.readString(folder.resolve("log"));
    }

    @Override
    public void close() throws IOException {
        List<ProcessHandle> ranks = process.descendants().toList();
        process.destroy();
        ranks.forEach(ProcessHandle::destroy);
        if (!endsWithin(5)) {
            process.destroyForcibly();
        }
        ranks.forEach(ProcessHandle::destroyForcibly);
        try (Stream<Path> files = Files.walk(folder)) {
            for (Path file : files.sorted(Comparator.reverseOrder()).toList()) {
                Files.deleteIfExists(file);
            }
        }
    }

    private boolean endsWithin(long seconds) {
        return !process.onExit()
                .completeOnTimeout(process, seconds, TimeUnit.SECONDS)
                .join()
                .isAlive();
    }
}
