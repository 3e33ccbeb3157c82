package io.jccl.internal.job.control;

import io.jccl.internal.socket.Frames;
import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A connection between two ranks that are threads of one JVM. It needs no port: a frame is handed to the other end. */
final class LocalConnection extends Connection {
    private final BiConsumer<LocalConnection, Frame> onFrame;
    private final Consumer<LocalConnection> onEnd;
    private @Nullable LocalConnection other;
    private boolean closed;

    /** Takes what this end's owner does with a frame, and with the other end's close. Both run on the sender's thread. */
    LocalConnection(int rank, BiConsumer<LocalConnection, Frame> onFrame, Consumer<LocalConnection> onEnd) {
        super(rank);
        this.onFrame = onFrame;
        this.onEnd = onEnd;
    }

    static void join(LocalConnection one, LocalConnection another) {
        one.other = another;
        another.other = one;
    }

    boolean isOpen() {
        return !closed;
    }

    @Override
    void send(byte[] frame) {
        LocalConnection receiver = Objects.requireNonNull(other);
        ByteBuffer payload = ByteBuffer.wrap(frame, Frames.HEADER_BYTES, frame.length - Frames.HEADER_BYTES);
        receiver.onFrame.accept(receiver, new Frame(frame[0], payload));
    }

    @Override
    void close() {
        if (!closed) {
            LocalConnection receiver = Objects.requireNonNull(other);
            receiver.onEnd.accept(receiver);
            closed = true;
        }
    }
}
