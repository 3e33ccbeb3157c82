package io.jccl.internal.transport.tcp;

import java.net.ProtocolException;
import java.nio.ByteBuffer;

/** One send or receive. */
final class Transfer {
    /** The port of the endpoint that started it. */
    final int port;

    final int stream;
    private final ByteBuffer memory;
    private volatile boolean done;

    Transfer(int port, int stream, ByteBuffer memory) {
        this.port = port;
        this.stream = stream;
        this.memory = memory;
    }

    /** All that a send holds, or all that a receive has room for. */
    ByteBuffer memory() {
        return memory;
    }

    /** The room of a receive, cut to the length of its message. */
    ByteBuffer memoryFor(int bytes) throws ProtocolException {
        if (bytes > memory.capacity()) {
            throw new ProtocolException("a message of " + bytes + " bytes came for a receive of " + memory.capacity());
        }
        return memory.limit(bytes);
    }

    void finish() {
        done = true;
    }

    boolean isDone() {
        return done;
    }
}
