package io.jccl.internal.job.control;

import java.nio.ByteBuffer;

/** One end of a connection between the hub and a rank. A frame is a kind in one byte, a length in four, and the bytes. */
abstract class Connection {
    static final int HEADER_BYTES = 5;
    static final int STRANGER = -1;

    record Frame(int kind, ByteBuffer payload) {}

    /** The rank at the other end, or {@link #STRANGER} until it has shown the secret. */
    int rank;

    boolean saidGoodbye;

    Connection(int rank) {
        this.rank = rank;
    }

    static byte[] encode(int kind, byte[] payload) {
        return ByteBuffer.allocate(HEADER_BYTES + payload.length)
                .put((byte) kind)
                .putInt(payload.length)
                .put(payload)
                .array();
    }

    /** Sends an encoded frame, without blocking. */
    abstract void send(byte[] frame);

    /** Repeatable. */
    abstract void close();
}
