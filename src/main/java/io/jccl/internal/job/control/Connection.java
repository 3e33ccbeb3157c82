package io.jccl.internal.job.control;

import java.nio.ByteBuffer;

/** One end of a connection between the hub and a rank.  */
abstract class Connection {
    record Frame(int kind, ByteBuffer payload) {}

    /** The rank at the other end. */
    final int rank;

    boolean saidGoodbye;

    Connection(int rank) {
        this.rank = rank;
    }

    /** Sends an encoded frame, without blocking. */
    abstract void send(byte[] frame);

    /** Repeatable. */
    abstract void close();
}
