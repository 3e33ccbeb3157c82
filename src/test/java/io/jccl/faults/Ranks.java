package io.jccl.faults;

import static io.jccl.testing.Conditions.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.jccl.JcclException;
import io.jccl.internal.nccl.Nccl;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.concurrent.locks.LockSupport;

/** What the programs of these tests have in common. */
final class Ranks {
    /** The note of a call that should have thrown. */
    static final String RETURNED = "the call returned";

    private Ranks() {}

    /** This process's rank, known before init. */
    static int rank() {
        return Integer.parseInt(System.getenv().getOrDefault("RANK", System.getenv("OMPI_COMM_WORLD_RANK")));
    }

    static int size() {
        return Integer.parseInt(System.getenv().getOrDefault("WORLD_SIZE", System.getenv("OMPI_COMM_WORLD_SIZE")));
    }

    /** Loads NCCL if the job uses it, and waits for the other ranks: either could take much of a short timeout. */
    static void getReady(Notes notes) {
        if ("nccl".equals(System.getenv("JCCL_BACKEND"))) {
            Nccl.load();
        }
        notes.meet(rank(), size());
    }

    static String failureOf(Runnable call) {
        try {
            call.run();
            return RETURNED;
        } catch (JcclException e) {
            return e.getMessage();
        }
    }

    /** For example "TIMEOUT [1, 3]". */
    static String blame(JcclException failure) {
        return failure.reason() + " " + Arrays.toString(failure.ranks());
    }

    static void signal(String signal, long pid) {
        shell("kill -" + signal + " " + pid);
    }

    static void shell(String script) {
        try {
            Process process = new ProcessBuilder("sh", "-ec", script)
                    .redirectErrorStream(true)
                    .start();
            String output = new String(process.getInputStream().readAllBytes(), UTF_8);
            if (process.onExit().join().exitValue() != 0) {
                throw new AssertionError(script + ": " + output);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static Thread inBackground(Runnable task) {
        Thread thread = new Thread(task);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    /** Waits until a thread is inside a method of that name. */
    static void awaitInside(Thread thread, String method) {
        eventually(method, () -> isInside(thread, method));
    }

    static boolean isInside(Thread thread, String method) {
        return Arrays.stream(thread.getStackTrace())
                .anyMatch(frame -> frame.getMethodName().equals(method));
    }

    static boolean anyThreadIsInside(String method) {
        return Thread.getAllStackTraces().keySet().stream().anyMatch(thread -> isInside(thread, method));
    }

    static void sleep(long millis) {
        long end = System.nanoTime() + millis * 1_000_000;
        while (end - System.nanoTime() > 0) {
            LockSupport.parkNanos(end - System.nanoTime());
        }
    }

    /** Stays in the program until the job is ended from outside. */
    static void linger() {
        sleep(180_000);
    }
}
