package io.jccl.bench.driver;

import io.jccl.bench.rank.Cell;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

/** A running job whose ranks sleep on pipes between their turns. {@link io.jccl.bench.rank.Player} has the protocol. */
final class Contender implements AutoCloseable {
    /** One turn: the slowest rank's time per call without the clock's own, and the most heap bytes and CUDA calls. */
    record Turn(double nanos, double heapBytes, double cudaCalls) {}

    /** The last solve: the largest error on any rank, and a hash of all ranks' solutions. */
    record Outcome(int iterations, double error, long hash) {}

    private static final String ENDED = "ended";

    final String name;
    final int ranks;

    /** Whether its code is compiled as it runs. */
    final boolean jit;

    private final List<RandomAccessFile> turns = new ArrayList<>();
    private final RandomAccessFile answers;
    private final Job job;
    private boolean ready;

    Contender(String name, Placement placement, List<String> program) throws IOException {
        this.name = name;
        ranks = placement.ranks();
        jit = program.get(0).equals("java");
        Path folder = Job.newFolder();
        answers = pipe(folder.resolve("answers"));
        for (int rank = 0; rank < ranks; rank++) {
            turns.add(pipe(folder.resolve("turns-" + rank)));
        }
        job = new Job(
                name,
                placement,
                Stream.concat(program.stream(), Stream.of(folder.toString())).toList(),
                folder);
        job.onExit(this::interruptReader);
    }

    /** Waits until every rank has started and gone to sleep. */
    void awaitReady() throws IOException {
        for (int rank = 0; rank < ranks && !ready; rank++) {
            readLine();
        }
        ready = true;
    }

    Turn time(Cell cell, int untimed, int timed) throws IOException {
        double nanos = 0;
        double heapBytes = 0;
        double cudaCalls = 0;
        for (double[] answer : ask("time " + words(cell) + " " + untimed + " " + timed)) {
            nanos = Math.max(nanos, answer[0] - answer[1]);
            heapBytes = Math.max(heapBytes, answer[2]);
            cudaCalls = Math.max(cudaCalls, answer[3]);
        }
        return new Turn(nanos, heapBytes, cudaCalls);
    }

    Outcome outcome() throws IOException {
        List<double[]> replies = ask("outcome");
        return new Outcome(
                (int) replies.get(0)[0],
                replies.stream().mapToDouble(reply -> reply[1]).max().orElseThrow(),
                replies.stream().mapToLong(reply -> (long) reply[2]).sum());
    }

    /** Makes a cell's buffers, and starts counting memory from there. */
    void markMemory(Cell cell) throws IOException {
        ask("mark " + words(cell));
    }

    /** The bytes that all ranks together have come to need since the mark. */
    double memoryGrowth() throws IOException {
        return ask("growth").stream().mapToDouble(answer -> answer[0]).sum();
    }

    /** Lets the ranks end. */
    void dismiss() throws IOException {
        for (RandomAccessFile pipe : turns) {
            pipe.close();
        }
    }

    void awaitEnd() throws IOException {
        job.await();
    }

    @Override
    public void close() throws IOException {
        dismiss();
        job.close();
        synchronized (answers) {
            answers.close();
        }
    }

    private List<double[]> ask(String request) throws IOException {
        awaitReady();
        byte[] line = (request + "\n").getBytes(StandardCharsets.US_ASCII);
        for (RandomAccessFile pipe : turns) {
            pipe.write(line);
        }
        List<double[]> replies = new ArrayList<>();
        while (replies.size() < ranks) {
            replies.add(Arrays.stream(readLine().split(" ", -1))
                    .mapToDouble(Double::parseDouble)
                    .toArray());
        }
        return replies;
    }

    private String readLine() throws IOException {
        String line = answers.readLine();
        if (line.equals(ENDED)) {
            throw job.failure("ended before its time");
        }
        return line;
    }

    /** The driver holds both ends of the pipe, so it would never see it closed. */
    private void interruptReader() {
        synchronized (answers) {
            try {
                if (answers.getFD().valid()) {
                    answers.writeBytes(ENDED + "\n");
                }
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }

    private static String words(Cell cell) {
        return cell.operation() + " " + cell.type() + " " + cell.bytes() + " " + cell.calls();
    }

    /** Opening a pipe for both reading and writing does not wait for its other user. */
    private static RandomAccessFile pipe(Path path) throws IOException {
        if (new ProcessBuilder("mkfifo", path.toString())
                        .inheritIO()
                        .start()
                        .onExit()
                        .join()
                        .exitValue()
                != 0) {
            throw new IOException("cannot make the pipe " + path);
        }
        return new RandomAccessFile(path.toFile(), "rw");
    }
}
