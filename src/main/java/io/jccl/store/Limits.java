package io.jccl.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import org.jspecify.annotations.Nullable;

/** How much a store takes. The sizes are such that a full server with misbehaving clients still fits a 64 MiB heap. */
final class Limits {
    static final int KEY_BYTES = 4 << 10;
    static final int VALUE_BYTES = 4 << 20;

    /** All keys and values, each entry counting {@link #OVERHEAD_BYTES} more. */
    static final long TOTAL_BYTES = 16 << 20;

    /** What a server holds of unfinished requests, waits and unsent replies, for all clients together. */
    static final long TRANSIT_BYTES = 10 << 20;

    static final int KEYS_PER_REQUEST = 8192;
    static final int CONNECTIONS = 8192;

    /** About what the JVM spends on keeping one array in a collection. */
    static final int OVERHEAD_BYTES = 128;

    private Limits() {}

    /** Checks a caller's key, and encodes it. */
    static byte[] key(@Nullable String key) {
        if (key == null) {
            throw new IllegalArgumentException("key is null; it must be a string");
        }
        return atMost(KEY_BYTES, "key", key.getBytes(UTF_8));
    }

    /** Checks a caller's value. */
    static byte[] value(String name, byte @Nullable [] value) {
        if (value == null) {
            throw new IllegalArgumentException(name + " is null; it must be an array, which may be empty");
        }
        return atMost(VALUE_BYTES, name, value);
    }

    private static byte[] atMost(int limit, String name, byte[] bytes) {
        if (bytes.length > limit) {
            throw new IllegalArgumentException(name + " has " + bytes.length + " bytes; the limit is " + limit);
        }
        return bytes;
    }
}
