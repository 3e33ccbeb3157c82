package io.jccl.internal.transport.tcp;

import io.jccl.internal.socket.Frames;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.GatheringByteChannel;
import java.util.ArrayDeque;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/** The frames that wait for a connection to take them. A payload is written straight from its sender's memory. */
final class FrameWriter {
    private static final ByteBuffer NO_PAYLOAD = ByteBuffer.allocateDirect(0);

    private record Frame(
            FrameKind kind,
            int stream,
            int number,
            @Nullable Transfer send) {}

    private final Queue<Frame> frames = new ArrayDeque<>();
    private final ByteBuffer prefix = ByteBuffer.allocateDirect(Frames.HEADER_BYTES + FrameKind.ENVELOPE_BYTES);

    /** The first frame, once it has been begun. */
    private final ByteBuffer[] parts = {prefix, NO_PAYLOAD};

    private boolean begun;

    /** Takes the send whose memory is the payload, if there is one. That is done once the frame has been written. */
    void add(FrameKind kind, int stream, int number, @Nullable Transfer send) {
        frames.add(new Frame(kind, stream, number, send));
    }

    boolean isEmpty() {
        return frames.isEmpty();
    }

    /** Writes what the channel takes without waiting. */
    void write(GatheringByteChannel channel) throws IOException {
        for (Frame frame = frames.peek(); frame != null; frame = frames.peek()) {
            Transfer send = frame.send();
            if (!begun) {
                parts[1] = send == null ? NO_PAYLOAD : send.memory();
                Frames.putHeader(prefix.clear(), frame.kind().code, FrameKind.ENVELOPE_BYTES + parts[1].remaining())
                        .putInt(frame.stream())
                        .putInt(frame.number())
                        .flip();
                begun = true;
            }
            channel.write(parts);
            if (prefix.hasRemaining() || parts[1].hasRemaining()) {
                return;
            }
            begun = false;
            frames.remove();
            if (send != null) {
                send.finish();
            }
        }
    }
}
