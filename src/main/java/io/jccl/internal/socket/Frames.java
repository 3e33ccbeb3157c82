package io.jccl.internal.socket;

import java.io.Closeable;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;

/** A frame is a kind in one byte, a length in four, and that many bytes. Kinds 1 and 2 are the {@link Greeting}'s. */
public final class Frames {
    public static final int HEADER_BYTES = 5;

    private Frames() {}

    public static byte[] encode(int kind, byte[] payload) {
        return putHeader(ByteBuffer.allocate(HEADER_BYTES + payload.length), kind, payload.length)
                .put(payload)
                .array();
    }

    public static ByteBuffer putHeader(ByteBuffer target, int kind, int length) {
        return target.put((byte) kind).putInt(length);
    }

    /** Reads the length from the header that starts there, and refuses one that is out of bounds. */
    public static int length(ByteBuffer source, int headerAt, int least, int most) throws ProtocolException {
        int length = source.getInt(headerAt + 1);
        if (length < least || length > most) {
            throw new ProtocolException("a frame claims " + Integer.toUnsignedString(length) + " bytes");
        }
        return length;
    }

    public static void closeQuietly(Closeable closeable) {
        try {
            closeable.close();
        } catch (IOException e) {
            // The descriptor is gone either way, and nothing more was to be sent.
        }
    }
}
