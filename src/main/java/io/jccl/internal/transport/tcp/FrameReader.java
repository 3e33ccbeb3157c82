package io.jccl.internal.transport.tcp;

import io.jccl.internal.socket.Frames;
import java.io.EOFException;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.channels.ReadableByteChannel;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Cuts a connection's bytes into frames, however they arrive. It allocates nothing for a payload: its sink says where that goes.
 * One read fetches a short frame whole, and most of a long one is read straight into place.
 */
final class FrameReader {
    /** Takes the frames. It throws to refuse one. */
    interface Sink {
        /**
         * Returns a buffer with exactly that many bytes remaining, to be filled before {@link #end}. Null means that it has no
         * room now, and the next read offers the frame again.
         */
        @Nullable
        ByteBuffer begin(FrameKind kind, int stream, int number, int payloadBytes) throws ProtocolException;

        void end() throws ProtocolException;
    }

    static final int STAGING_BYTES = 20 << 10;

    private static final int PREFIX_BYTES = Frames.HEADER_BYTES + FrameKind.ENVELOPE_BYTES;

    private final Sink sink;

    /** What has been read and not yet passed on lies between its position and its limit. */
    private final ByteBuffer staged = ByteBuffer.allocateDirect(STAGING_BYTES).limit(0);

    private @Nullable ByteBuffer payload;

    /** Whether the sink had no room for the first staged frame. */
    private boolean putOff;

    FrameReader(Sink sink) {
        this.sink = sink;
    }

    /**
     * Passes on what has arrived, without waiting.
     *
     * @throws EOFException if the other side has closed
     */
    void read(ReadableByteChannel channel) throws IOException {
        for (boolean mayHaveMore = true; mayHaveMore; ) {
            // The JDK would read into the heap through a hidden buffer of that size, which each thread then keeps.
            boolean direct = payload != null && payload.isDirect() && payload.remaining() >= STAGING_BYTES;
            ByteBuffer target = direct ? Objects.requireNonNull(payload) : staged.compact();
            int bytes = channel.read(target);
            mayHaveMore = !target.hasRemaining();
            if (!direct) {
                staged.flip();
            }
            parse();
            if (putOff) {
                return;
            }
            if (bytes < 0) {
                throw new EOFException(
                        payload == null && !staged.hasRemaining()
                                ? "the other side closed it"
                                : "a frame was cut short");
            }
        }
    }

    private void parse() throws ProtocolException {
        for (ByteBuffer target = payloadInProgress(); target != null; target = payloadInProgress()) {
            int bytes = Math.min(target.remaining(), staged.remaining());
            if (bytes > 0) {
                target.put(target.position(), staged, staged.position(), bytes).position(target.position() + bytes);
                staged.position(staged.position() + bytes);
            }
            if (target.hasRemaining()) {
                return;
            }
            payload = null;
            sink.end();
        }
    }

    /** Begins the next frame if there is none in progress, and returns null if too little of it has come. */
    private @Nullable ByteBuffer payloadInProgress() throws ProtocolException {
        if (payload != null || staged.remaining() < Frames.HEADER_BYTES) {
            return payload;
        }
        int at = staged.position();
        FrameKind kind = FrameKind.of(staged.get(at));
        int length =
                Frames.length(staged, at, FrameKind.ENVELOPE_BYTES, FrameKind.ENVELOPE_BYTES + kind.maxPayloadBytes());
        if (staged.remaining() >= PREFIX_BYTES) {
            int envelope = at + Frames.HEADER_BYTES;
            payload = sink.begin(
                    kind,
                    staged.getInt(envelope),
                    staged.getInt(envelope + Integer.BYTES),
                    length - FrameKind.ENVELOPE_BYTES);
            putOff = payload == null;
            staged.position(putOff ? at : at + PREFIX_BYTES);
        }
        return payload;
    }
}
