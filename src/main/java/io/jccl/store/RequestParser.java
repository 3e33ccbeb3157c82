package io.jccl.store;

import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ReadableByteChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Reads one client's requests as their bytes arrive. It never reads past the field that it is on, so what the server is
 * not ready for stays in the kernel, and it checks every length before it allocates.
 */
final class RequestParser {
    /** The JDK passes heap buffers through a native one of the same size, which it then keeps. */
    static final int CHUNK_BYTES = 64 << 10;

    /** A whole request: its keys and values in order, and its numeric field if it has one. */
    record Request(RequestType type, List<byte[]> blobs, long number) {
        String name(int index) {
            return Table.name(blobs.get(index));
        }
    }

    private final IntConsumer onClaim;
    private final ByteBuffer word = RequestType.buffer(Long.BYTES).limit(1);
    private boolean validated;

    private @Nullable RequestType type;
    private List<byte[]> blobs = new ArrayList<>();

    /** A key or value arrives in chunks, because a collector may be unable to move or pack many large arrays. */
    private final List<byte[]> chunks = new ArrayList<>();

    private @Nullable ByteBuffer chunk;
    private int blobBytes;
    private long number;
    private int field;
    private long repeatsLeft;
    private long requestBytes;

    /** {@code onClaim} hears the length of each key and value before any of it is read. */
    RequestParser(IntConsumer onClaim) {
        this.onClaim = onClaim;
    }

    /** The next request, or null if the channel has no more bytes for now. */
    @Nullable
    Request read(ReadableByteChannel channel) throws IOException {
        while (fill(channel, chunk == null ? word : chunk)) {
            RequestType current = type;
            if (current == null) {
                current = begin(word.get(0));
            } else if (!take(current)) {
                continue;
            }
            if (field == current.fields.size()) {
                return finish(current);
            }
            word.clear().limit(current.fields.get(field) == RequestType.Field.INT ? Integer.BYTES : Long.BYTES);
        }
        return null;
    }

    private static boolean fill(ReadableByteChannel channel, ByteBuffer target) throws IOException {
        while (target.hasRemaining()) {
            int count = channel.read(target);
            if (count < 0) {
                throw new EOFException();
            }
            if (count == 0) {
                return false;
            }
        }
        return true;
    }

    private RequestType begin(byte code) throws RefusedException {
        RequestType begun = RequestType.of(code);
        if (!validated && begun != RequestType.VALIDATE) {
            throw new RefusedException("it does not speak the store's protocol");
        }
        if (begun == null) {
            throw new RefusedException("request " + Byte.toUnsignedInt(code) + " is not supported");
        }
        type = begun;
        number = 0;
        field = 0;
        repeatsLeft = 1;
        requestBytes = 0;
        return begun;
    }

    /** Takes in what was just read, and tells whether that completed a field. */
    private boolean take(RequestType current) throws RefusedException {
        RequestType.Field kind = current.fields.get(field);
        switch (kind) {
            case INT -> number = word.getInt(0);
            case LONG -> number = word.getLong(0);
            case COUNT -> repeatsLeft = atMost(Limits.KEYS_PER_REQUEST, "keys in a request");
            case KEY, VALUE -> {
                if (chunk == null) {
                    blobBytes = claim(kind);
                }
                int missing = blobBytes - chunks.size() * CHUNK_BYTES;
                if (missing > 0) {
                    chunk = ByteBuffer.allocate(Math.min(missing, CHUNK_BYTES));
                    chunks.add(chunk.array());
                    return false;
                }
                blobs.add(joinChunks());
            }
        }
        field = repeatsLeft == 0 ? current.fields.size() : field + 1;
        if (field == current.fields.size() && repeatsLeft > 1) {
            repeatsLeft--;
            field = 1;
        }
        return true;
    }

    private int claim(RequestType.Field kind) throws RefusedException {
        // Clients put a slash before every key.
        int length = kind == RequestType.Field.KEY
                ? atMost(Limits.KEY_BYTES + 1, "bytes in a key")
                : atMost(Limits.VALUE_BYTES, "bytes in a value");
        requestBytes += length + Limits.OVERHEAD_BYTES;
        if (requestBytes > Limits.TRANSIT_BYTES) {
            throw new RefusedException("a request has more than " + Limits.TRANSIT_BYTES + " bytes");
        }
        onClaim.accept(length);
        return length;
    }

    private byte[] joinChunks() {
        ByteBuffer whole = ByteBuffer.allocate(blobBytes);
        chunks.forEach(whole::put);
        chunks.clear();
        chunk = null;
        return whole.array();
    }

    private int atMost(int limit, String what) throws RefusedException {
        long claimed = word.getLong(0);
        if (claimed < 0 || claimed > limit) {
            throw new RefusedException(
                    "it claims " + Long.toUnsignedString(claimed) + " " + what + "; the limit is " + limit);
        }
        return (int) claimed;
    }

    private Request finish(RequestType current) throws RefusedException {
        if (current == RequestType.VALIDATE && number != RequestType.MAGIC) {
            throw new RefusedException("it does not speak the store's protocol");
        }
        Request request = new Request(current, blobs, number);
        validated = true;
        type = null;
        blobs = new ArrayList<>();
        word.clear().limit(1);
        return request;
    }
}
