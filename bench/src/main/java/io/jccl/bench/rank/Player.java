package io.jccl.bench.rank;

import com.sun.management.ThreadMXBean;
import io.jccl.DataType;
import java.io.BufferedReader;
import java.io.Writer;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One rank of a Java contender: {@code Player LIBRARY BUFFERS FOLDER}. {@code native/player.c} is its twin; keep their
 * loops alike.
 *
 * <p>It says {@code ready} on the pipe {@code answers}, then sleeps on {@code turns-RANK} and answers each line:
 *
 * <pre>
 * time OPERATION TYPE BYTES CALLS UNTIMED TIMED   nanoseconds per run, the clock's share of them, and heap bytes and CUDA calls per run
 * mark OPERATION TYPE BYTES CALLS                 0, having made the buffers and noted the process's memory (Java only)
 * growth                                          the bytes of memory needed since the mark (Java only)
 * outcome                                         the last solve's iterations, error and hash (Java only)
 * </pre>
 */
public final class Player {
    private static final int CLOCK_BATCHES = 4;
    private static final int CLOCK_READS = 64;

    private final ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    private final Library library;
    private final Buffers buffers;
    private final Workload barrier;
    private Cell cell = new Cell(Operation.BARRIER, 0);
    private Workload work;
    private @Nullable Footprint footprint;

    private Player(Library library, Buffers buffers) {
        this.library = library;
        this.buffers = buffers;
        barrier = library.prepare(cell, buffers);
        work = library.prepare(cell, buffers);
    }

    public static void main(String[] args) throws Exception {
        // A failure must not close the library, which would wait for the other ranks instead of ending the job.
        Library library = Library.Kind.valueOf(args[0]).join(false);
        Player player = new Player(library, Buffers.valueOf(args[1]));
        try (BufferedReader turns = Files.newBufferedReader(Path.of(args[2], "turns-" + library.rank()));
                Writer answers = Files.newBufferedWriter(Path.of(args[2], "answers"))) {
            answers.append("ready\n").flush();
            for (String line; (line = turns.readLine()) != null; ) {
                answers.append(player.answer(line.split(" ", -1))).append('\n').flush();
            }
        }
        library.close();
    }

    private String answer(String[] words) throws Exception {
        if (words[0].equals("growth")) {
            return String.valueOf(Objects.requireNonNull(footprint).growthBytes());
        }
        if (words[0].equals("outcome")) {
            return work.outcome();
        }
        prepare(new Cell(
                Operation.parse(words[1]),
                DataType.valueOf(words[2]),
                Long.parseLong(words[3]),
                Integer.parseInt(words[4])));
        if (words[0].equals("mark")) {
            footprint = new Footprint();
            return "0";
        }
        return takeTurn(Integer.parseInt(words[5]), Integer.parseInt(words[6]));
    }

    private void prepare(Cell next) {
        if (!next.equals(cell)) {
            work.close();
            cell = next;
            work = library.prepare(next, buffers);
            // Frees the last cell's buffers now, and not in the middle of a turn.
            System.gc();
        }
    }

    private String takeTurn(int untimed, int timed) throws Exception {
        double clock = clockNanos();
        timeCalls(work, untimed);
        int cudaBefore = library.cudaCalls();
        long heapBefore = threads.getCurrentThreadAllocatedBytes();
        long nanos = timeCalls(work, timed);
        long heapBytes = threads.getCurrentThreadAllocatedBytes() - heapBefore;
        int cudaCalls = library.cudaCalls() - cudaBefore;
        // An answer wakes the driver, which must not take a core from a rank that is still being timed.
        barrier.run();
        work.verify();
        return (double) nanos / timed + " " + clock + " " + (double) heapBytes / timed + " "
                + (double) cudaCalls / timed;
    }

    private static long timeCalls(Workload work, int calls) throws Exception {
        long nanos = 0;
        for (int i = 0; i < calls; i++) {
            work.advance();
            long start = System.nanoTime();
            work.run();
            nanos += System.nanoTime() - start;
        }
        return nanos;
    }

    /** What the timer shows with nothing inside it. */
    private static double clockNanos() {
        long least = Long.MAX_VALUE;
        for (int batch = 0; batch < CLOCK_BATCHES; batch++) {
            long total = 0;
            for (int i = 0; i < CLOCK_READS; i++) {
                long start = System.nanoTime();
                total += System.nanoTime() - start;
            }
            least = Math.min(least, total);
        }
        return (double) least / CLOCK_READS;
    }
}
