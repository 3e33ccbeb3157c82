package io.jccl.faults;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.locks.LockSupport;

/** A place in a program for a report to point at. */
final class Solver {
    private Solver() {}

    /** Takes until the file exists, all on one line. */
    static void step(Path until) {
        while (!Files.exists(until)) LockSupport.parkNanos(20_000_000);
    }
}
