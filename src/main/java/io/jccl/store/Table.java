package io.jccl.store;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A store's contents, kept within the limits. Values are never changed in place, so readers may share them. */
final class Table {
    private final Map<String, byte[]> entries = new HashMap<>();
    private long totalBytes;

    /** A key of any bytes as a string with one character for each, so that no two keys collide. */
    static String name(byte[] key) {
        return new String(key, ISO_8859_1);
    }

    byte @Nullable [] get(String name) {
        return entries.get(name);
    }

    Set<String> names() {
        return Collections.unmodifiableSet(entries.keySet());
    }

    void put(String name, byte[] value) throws RefusedException {
        if (value.length > Limits.VALUE_BYTES) {
            throw new RefusedException(
                    "the value would have " + value.length + " bytes; the limit is " + Limits.VALUE_BYTES);
        }
        long after = totalBytes + cost(name, value) - cost(name, entries.get(name));
        if (after > Limits.TOTAL_BYTES) {
            throw new RefusedException(
                    "the store is full: it would hold " + after + " bytes; the limit is " + Limits.TOTAL_BYTES);
        }
        entries.put(name, value);
        totalBytes = after;
    }

    boolean remove(String name) {
        byte[] value = entries.remove(name);
        totalBytes -= cost(name, value);
        return value != null;
    }

    long counter(String name) throws RefusedException {
        byte[] value = entries.get(name);
        try {
            return value == null ? 0 : Long.parseLong(new String(value, ISO_8859_1));
        } catch (NumberFormatException e) {
            throw new RefusedException("the key's value is not a counter");
        }
    }

    static byte[] counterValue(long count) {
        return Long.toString(count).getBytes(ISO_8859_1);
    }

    /** Whether {@link Store#compareSet} would set the key. */
    boolean holds(String name, byte[] expected) {
        byte[] value = entries.get(name);
        return value == null ? expected.length == 0 : Arrays.equals(value, expected);
    }

    private static long cost(String name, byte @Nullable [] value) {
        return value == null ? 0 : (long) name.length() + value.length + Limits.OVERHEAD_BYTES;
    }
}
