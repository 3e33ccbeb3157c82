package io.jccl.internal.socket;

import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.security.MessageDigest;

/** How every connection between ranks begins. One side sends the job's secret and its rank, and the other welcomes it. */
public final class Greeting {
    public static final int SECRET_BYTES = 32;
    static final int HELLO_BYTES = Frames.HEADER_BYTES + SECRET_BYTES + Integer.BYTES;

    private static final int HELLO = 1;
    private static final int WELCOME = 2;

    private Greeting() {}

    public static byte[] hello(byte[] secret, int rank) {
        return Frames.encode(
                HELLO,
                ByteBuffer.allocate(SECRET_BYTES + Integer.BYTES)
                        .put(secret)
                        .putInt(rank)
                        .array());
    }

    public static byte[] welcome() {
        return Frames.encode(WELCOME, new byte[0]);
    }

    public static boolean isWelcome(byte[] answer) {
        return MessageDigest.isEqual(answer, welcome());
    }

    /** Throws as soon as the bytes before the buffer's position cannot be the start of a hello. */
    static void checkStart(ByteBuffer hello) throws ProtocolException {
        if (hello.position() >= Frames.HEADER_BYTES) {
            int length = HELLO_BYTES - Frames.HEADER_BYTES;
            Frames.length(hello, 0, length, length);
        }
        if (hello.position() > 0 && hello.get(0) != HELLO) {
            throw new ProtocolException("not a rank");
        }
    }

    /** The rank that sent a whole hello. */
    static int rankOf(ByteBuffer hello, byte[] secret, int size) throws ProtocolException {
        byte[] shown = new byte[SECRET_BYTES];
        hello.get(Frames.HEADER_BYTES, shown);
        int rank = hello.getInt(Frames.HEADER_BYTES + SECRET_BYTES);
        if (!MessageDigest.isEqual(shown, secret) || rank < 0 || rank >= size) {
            throw new ProtocolException("not a rank of this job");
        }
        return rank;
    }
}
