package io.jccl.testing;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;

/** A started {@link Job}. Closing it kills whatever of it still runs. */
public final class Running implements AutoCloseable {
    private final Process process;
    private final Path log;
    private final Duration limit;
    private final long startNanos = System.nanoTime();

    Running(Process process, Path log, Duration limit) {
        this.process = process;
        this.log = log;
        this.limit = limit;
    }

    public Process process() {
        return process;
    }

    /** Standard output and error so far, as one. */
    public String output() {
        try {
            return new String(Files.readAllBytes(log), StandardCharsets.UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Waits until the output satisfies a condition, and returns it. */
    public String awaitOutput(Predicate<String> condition) {
        while (true) {
            boolean over = !process.isAlive() || remainingNanos() <= 0;
            String output = output();
            if (condition.test(output)) {
                return output;
            }
            if (over) {
                throw new AssertionError("the job never printed what was awaited:\n" + output);
            }
            LockSupport.parkNanos(10_000_000);
        }
    }

    public Outcome await() {
        try {
            if (!process.waitFor(remainingNanos(), TimeUnit.NANOSECONDS)) {
                throw new AssertionError("the job was still running after " + limit + ":\n" + output());
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new AssertionError(e);
        }
        return new Outcome(process.exitValue(), output());
    }

    @Override
    public void close() {
        List<ProcessHandle> descendants = process.descendants().toList();
        // A launcher that is asked first gets to remove its files and namespaces.
        process.destroy();
        descendants.forEach(ProcessHandle::destroy);
        process.onExit().completeOnTimeout(process, 3, TimeUnit.SECONDS).join();
        descendants.forEach(ProcessHandle::destroyForcibly);
        process.destroyForcibly();
    }

    private long remainingNanos() {
        return limit.toNanos() - (System.nanoTime() - startNanos);
    }
}
