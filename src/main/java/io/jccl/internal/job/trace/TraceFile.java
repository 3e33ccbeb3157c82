package io.jccl.internal.job.trace;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.function.Supplier;

/**
 * The file that all ranks' timelines go to, with an event on each line. A rank appends under a lock, writing over the
 * closing brackets and then putting them back, so the file is whole JSON even if the job is killed.
 */
final class TraceFile {
    private static final String OPENING = "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[";
    private static final String CLOSING = "\n]}\n";

    /** A file lock belongs to the whole process, so ranks that are threads must also take turns. */
    private static final Object WRITING = new Object();

    private TraceFile() {}

    /** Appends events, each after a comma and a newline. If the file is locked, it takes none and returns false. */
    static boolean tryAppend(Path file, Supplier<String> events) throws IOException {
        Files.createDirectories(file.resolveSibling(""));
        synchronized (WRITING) {
            // Closing the file unlocks it.
            try (RandomAccessFile out = new RandomAccessFile(file.toFile(), "rw")) {
                if (out.getChannel().tryLock() == null) {
                    return false;
                }
                String text = events.get();
                if (!text.isEmpty()) {
                    long end = endOfEvents(out);
                    out.seek(end);
                    out.write(((end == 0 ? OPENING + text.substring(1) : text) + CLOSING).getBytes(UTF_8));
                    out.setLength(out.getFilePointer());
                }
                return true;
            }
        }
    }

    /** Where the last whole event ends, or 0. A rank that was killed while writing leaves part of one after it. */
    private static long endOfEvents(RandomAccessFile file) throws IOException {
        byte[] closing = CLOSING.getBytes(UTF_8);
        if (isAt(file, file.length() - closing.length, closing)) {
            return file.length() - closing.length;
        }
        byte[] separator = {',', '\n'};
        long end = Math.max(0, file.length() - separator.length);
        while (end > 0 && !isAt(file, end, separator)) {
            end--;
        }
        return end;
    }

    private static boolean isAt(RandomAccessFile file, long position, byte[] expected) throws IOException {
        if (position < 0) {
            return false;
        }
        byte[] found = new byte[expected.length];
        file.seek(position);
        file.readFully(found);
        return Arrays.equals(found, expected);
    }
}
