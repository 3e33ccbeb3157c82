package io.jccl.internal.transport.tcp;

import java.net.ProtocolException;

/**
 * What the frames on a data connection mean. After its header, each has a stream and a number, of four bytes each, and perhaps a
 * payload. A stream stands for an endpoint of the receiver and a context.
 */
enum FrameKind {
    /** A whole message, for which the sender had credit. */
    EAGER(3),
    /** Stands in its stream for a message that the sender keeps. The number names that message. */
    REQUEST(4),
    /** Answers a request, once its receive has been posted. */
    READY(5),
    /** The message that a request stood for. */
    DATA(6),
    /** Gives back that number of bytes of credit. */
    CREDIT(7);

    static final int ENVELOPE_BYTES = 2 * Integer.BYTES;
    static final int MAX_PAYLOAD_BYTES = 16 << 20;

    private static final FrameKind[] ALL = values();

    final int code;

    FrameKind(int code) {
        this.code = code;
    }

    static FrameKind of(int code) throws ProtocolException {
        for (FrameKind kind : ALL) {
            if (kind.code == code) {
                return kind;
            }
        }
        throw new ProtocolException("a frame is of the unknown kind " + code);
    }

    int maxPayloadBytes() {
        return this == EAGER || this == DATA ? MAX_PAYLOAD_BYTES : 0;
    }
}
