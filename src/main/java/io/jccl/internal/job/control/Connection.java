package io.jccl.internal.job.control;

import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.util.ArrayDeque;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/** Frames over one non-blocking socket. A frame is a kind in one byte, a length in four, and that many bytes. */
final class Connection {
    static final int HEADER_BYTES = 5;
    static final int STRANGER = -1;

    /** What a peer may claim before it has shown the secret, and after. */
    private static final int MAX_STRANGER_BYTES = 64;

    private static final int MAX_FRAME_BYTES = 16 << 20;

    record Frame(int kind, ByteBuffer payload) {}

    int rank;
    boolean saidGoodbye;

    private final SocketChannel channel;
    private final SelectionKey key;
    private final ByteBuffer header = ByteBuffer.allocate(HEADER_BYTES);
    private final Queue<ByteBuffer> unsent = new ArrayDeque<>();
    private @Nullable ByteBuffer payload;

    Connection(SocketChannel channel, Selector selector, int rank) throws IOException {
        this.channel = channel;
        this.rank = rank;
        channel.socket().setTcpNoDelay(true);
        channel.configureBlocking(false);
        key = channel.register(selector, SelectionKey.OP_READ);
    }

    static byte[] encode(int kind, byte[] payload) {
        return ByteBuffer.allocate(HEADER_BYTES + payload.length)
                .put((byte) kind)
                .putInt(payload.length)
                .put(payload)
                .array();
    }

    SelectionKey key() {
        return key;
    }

    /** The next whole frame, or null if it has not arrived yet. */
    @Nullable
    Frame read() throws IOException {
        if (payload == null) {
            if (!fill(header)) {
                return null;
            }
            int length = header.getInt(1);
            if (length < 0 || length > (rank == STRANGER ? MAX_STRANGER_BYTES : MAX_FRAME_BYTES)) {
                throw new IOException("a frame claims " + Integer.toUnsignedString(length) + " bytes");
            }
            payload = ByteBuffer.allocate(length);
        }
        if (!fill(payload)) {
            return null;
        }
        Frame frame = new Frame(header.get(0), payload.flip());
        header.clear();
        payload = null;
        return frame;
    }

    void send(byte[] frame) {
        unsent.add(ByteBuffer.wrap(frame));
        flush();
    }

    /** Writes what the socket will take. A failure is left for {@link #read}, which may yet find a goodbye. */
    void flush() {
        try {
            while (!unsent.isEmpty()) {
                channel.write(unsent.element());
                if (unsent.element().hasRemaining()) {
                    break;
                }
                unsent.remove();
            }
        } catch (IOException e) {
            unsent.clear();
        }
        if (key.isValid()) {
            key.interestOps(unsent.isEmpty() ? SelectionKey.OP_READ : SelectionKey.OP_READ | SelectionKey.OP_WRITE);
        }
    }

    void close() {
        ControlLink.closeQuietly(channel);
    }

    private boolean fill(ByteBuffer buffer) throws IOException {
        if (buffer.hasRemaining() && channel.read(buffer) < 0) {
            throw new EOFException();
        }
        return !buffer.hasRemaining();
    }
}
