package io.jccl.internal.core;

import io.jccl.internal.os.Log;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.channels.FileLock;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import org.jspecify.annotations.Nullable;

/**
 * One rank's share of the job's timeline, in Chrome's trace format. Every rank appends to the same file under a lock,
 * writing over the closing brackets and then putting them back, so the file is whole even if the job is killed.
 */
final class Timeline {
    private static final String OPENING = "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[";
    private static final String CLOSING = "\n]}\n";
    private static final int FLUSH_CHARS = 1 << 20;
    private static final long FLUSH_NANOS = 1_000_000_000L;

    /** A file lock belongs to the whole process, so ranks that are threads must also take turns. */
    private static final Object WRITING = new Object();

    private final int rank;
    private final String host;
    private final StringBuilder events = new StringBuilder();
    private volatile @Nullable Path file;
    private long originNanos;
    private int tracks;
    private long flushedNanos = System.nanoTime();
    private boolean broken;

    Timeline(int rank, String host) {
        this.rank = rank;
        this.host = host;
    }

    /** Starts recording. The job's start, by rank 0's wall clock, names the file and is its time zero. */
    synchronized void open(Path folder, Instant start) {
        originNanos = System.nanoTime() - start.until(Instant.now(), ChronoUnit.NANOS);
        event("process_name", 'M', 0)
                .append(",\"args\":{\"name\":")
                .append(quote("rank " + rank + " (" + host + ")"))
                .append("}}");
        file = folder.toAbsolutePath().resolve("jccl-" + start.toString().replace(':', '-') + ".json");
    }

    boolean isOpen() {
        return file != null;
    }

    synchronized int addTrack(String name) {
        event("thread_name", 'M', ++tracks)
                .append(",\"args\":{\"name\":")
                .append(quote(name))
                .append("}}");
        return tracks;
    }

    void add(int track, Request[] requests, long startNanos, long endNanos) {
        boolean full;
        synchronized (this) {
            event(requests.length == 1 ? requests[0].kind.method() : "group", 'X', track)
                    .append(",\"ts\":");
            appendMicros(Math.max(0, startNanos - originNanos)).append(",\"dur\":");
            appendMicros(endNanos - startNanos)
                    .append(",\"args\":{\"call\":")
                    .append(quote(Activity.describe(requests)))
                    .append("}}");
            full = events.length() > FLUSH_CHARS;
        }
        if (full) {
            flush();
        }
    }

    void flushIfDue() {
        if (System.nanoTime() - flushedNanos > FLUSH_NANOS) {
            flushedNanos = System.nanoTime();
            flush();
        }
    }

    void flush() {
        Path target = file;
        if (target == null) {
            return;
        }
        synchronized (WRITING) {
            String text = take();
            if (text.isEmpty() || broken) {
                return;
            }
            try {
                append(target, text);
            } catch (IOException e) {
                broken = true;
                Log.warning("rank " + rank + " cannot write its part of the timeline " + target + ": " + e);
            }
        }
    }

    private synchronized String take() {
        String text = events.toString();
        events.setLength(0);
        return text;
    }

    private static void append(Path file, String text) throws IOException {
        Files.createDirectories(file.resolveSibling(""));
        // An interrupt would close the channel, and the timeline of an interrupted job is worth having.
        boolean interrupted = Thread.interrupted();
        try (RandomAccessFile out = new RandomAccessFile(file.toFile(), "rw")) {
            FileLock lock = out.getChannel().lock();
            boolean first = out.length() == 0;
            out.seek(first ? 0 : out.length() - CLOSING.length());
            out.write(((first ? OPENING + text.substring(1) : text) + CLOSING).getBytes(StandardCharsets.UTF_8));
            lock.release();
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    /** Starts an event, with the comma that goes before it. */
    private StringBuilder event(String name, char phase, int track) {
        events.append(",\n{\"name\":\"").append(name).append("\",\"ph\":\"").append(phase);
        return events.append("\",\"pid\":").append(rank).append(",\"tid\":").append(track);
    }

    private StringBuilder appendMicros(long nanos) {
        long fraction = nanos % 1000;
        return events.append(nanos / 1000)
                .append(fraction < 10 ? ".00" : fraction < 100 ? ".0" : ".")
                .append(fraction);
    }

    private static String quote(String text) {
        return '"' + text.replace("\\", "\\\\").replace("\"", "\\\"") + '"';
    }
}
