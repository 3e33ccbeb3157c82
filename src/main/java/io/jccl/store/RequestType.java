package io.jccl.store;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The requests of PyTorch's {@code TCPStore} protocol. A request is its code in one byte and then its fields. Numbers
 * are little-endian, and a key or value is its length in eight bytes and then its bytes.
 */
@SuppressWarnings("ImmutableEnumChecker") // List.of is immutable.
enum RequestType {
    VALIDATE(0, Field.INT),
    SET(1, Field.KEY, Field.VALUE),
    COMPARE_SET(2, Field.KEY, Field.VALUE, Field.VALUE),
    GET(3, Field.KEY),
    ADD(4, Field.KEY, Field.LONG),
    CHECK(5, Field.COUNT, Field.KEY),
    WAIT(6, Field.COUNT, Field.KEY),
    COUNT_KEYS(7),
    DELETE(8, Field.KEY),
    APPEND(9, Field.KEY, Field.VALUE),
    MULTI_GET(10, Field.COUNT, Field.KEY),
    MULTI_SET(11, Field.COUNT, Field.KEY, Field.VALUE),
    CANCEL_WAIT(12),
    PING(13, Field.INT),
    LIST_KEYS(17),
    BARRIER(18, Field.KEY, Field.LONG);

    /** The argument of {@link #VALIDATE}, which must be a connection's first request. */
    static final int MAGIC = 0x3C85F7CE;

    /** The reply to a {@link #CHECK} or {@link #WAIT} whose keys are all set. */
    static final byte READY = 0;

    /** The other reply to {@link #CHECK}, and the reply to {@link #CANCEL_WAIT}. */
    static final byte NOT_READY = 1;

    private static final RequestType[] ALL = values();

    enum Field {
        INT,
        LONG,
        KEY,
        VALUE,
        /** Eight bytes that say how many times the fields after it come. */
        COUNT
    }

    final byte code;
    final List<Field> fields;

    RequestType(int code, Field... fields) {
        this.code = (byte) code;
        this.fields = List.of(fields);
    }

    static @Nullable RequestType of(byte code) {
        for (RequestType type : ALL) {
            if (type.code == code) {
                return type;
            }
        }
        return null;
    }

    /** A buffer in the protocol's byte order. */
    static ByteBuffer buffer(int bytes) {
        return ByteBuffer.allocate(bytes).order(ByteOrder.LITTLE_ENDIAN);
    }

    /** Encodes this request. It takes the keys and values in order, and {@code number} for a numeric field. */
    ByteBuffer encode(long number, byte[]... blobs) {
        int bytes = 1 + Long.BYTES;
        for (byte[] blob : blobs) {
            bytes += Long.BYTES + blob.length;
        }
        ByteBuffer frame = buffer(bytes).put(code);
        if (fields.contains(Field.COUNT)) {
            frame.putLong(blobs.length / (fields.size() - 1));
        }
        for (byte[] blob : blobs) {
            frame.putLong(blob.length).put(blob);
        }
        if (fields.contains(Field.INT)) {
            frame.putInt((int) number);
        } else if (fields.contains(Field.LONG)) {
            frame.putLong(number);
        }
        return frame.flip();
    }
}
