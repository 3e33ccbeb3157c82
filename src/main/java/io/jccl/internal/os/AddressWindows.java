package io.jccl.internal.os;

import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Copies a few bytes between any native addresses without leaving Java. A call into native code costs more than such a copy,
 * and also waits until this core's earlier stores have reached the other cores.
 *
 * <p>The address space is seen through direct buffers, one starting at each gibibyte that has been used. They reserve nothing.
 */
final class AddressWindows {
    /** Above this, the C library's copy wins, because it can overwrite another core's cache lines without fetching them. */
    private static final int MAX_BYTES = 1024;

    private static final int WINDOW_BITS = 30;
    private static final int TABLE_BITS = 9;
    private static final int OFFSET_MASK = (1 << WINDOW_BITS) - 1;

    /** The fields of a record are final, so a thread that finds one in the table sees all of it. */
    private record Window(ByteBuffer bytes) {}

    private static final @Nullable Window[] @Nullable [] TABLES = new Window[1 << TABLE_BITS][];

    private AddressWindows() {}

    /** Copies from an address to a direct buffer. Returns false, having done nothing, if that is better left to native code. */
    static boolean read(long source, ByteBuffer target, int at, long bytes) {
        ByteBuffer window = bytes <= MAX_BYTES ? windowOf(source) : null;
        if (window != null) {
            copy(window, (int) source & OFFSET_MASK, target, at, (int) bytes);
        }
        return window != null;
    }

    /** The same in the other direction. */
    static boolean write(ByteBuffer source, int at, long target, long bytes) {
        ByteBuffer window = bytes <= MAX_BYTES ? windowOf(target) : null;
        if (window != null) {
            copy(source, at, window, (int) target & OFFSET_MASK, (int) bytes);
        }
        return window != null;
    }

    private static void copy(ByteBuffer from, int fromAt, ByteBuffer to, int toAt, int bytes) {
        if (bytes == Long.BYTES) {
            to.putLong(toAt, from.getLong(fromAt));
        } else {
            to.put(toAt, from, fromAt, bytes);
        }
    }

    private static @Nullable ByteBuffer windowOf(long address) {
        long number = address >>> WINDOW_BITS;
        if (number == 0 || number >>> (2 * TABLE_BITS) != 0) {
            return null;
        }
        @Nullable Window[] table = TABLES[(int) number >>> TABLE_BITS];
        Window window = table == null ? null : table[(int) number & ((1 << TABLE_BITS) - 1)];
        return window != null ? window.bytes() : open((int) number);
    }

    private static synchronized ByteBuffer open(int number) {
        Window window = new Window(Memory.view((long) number << WINDOW_BITS, (1 << WINDOW_BITS) + MAX_BYTES));
        @Nullable Window[] table = TABLES[number >>> TABLE_BITS];
        if (table == null) {
            table = new Window[1 << TABLE_BITS];
            TABLES[number >>> TABLE_BITS] = table;
        }
        table[number & ((1 << TABLE_BITS) - 1)] = window;
        return window.bytes();
    }
}
