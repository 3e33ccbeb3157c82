package io.jccl.internal.host.messages;

import io.jccl.DataType;

/** The kinds of frame between two mailboxes. A frame has a tag, a header, and perhaps a fragment of a payload. */
@SuppressWarnings("EnumOrdinal") // Frames pass only between ranks of one version, which start-up checks.
enum Frame {
    /** A message's envelope, which is its tag, type and size, with its first fragment. The sender had credit for all of it. */
    MESSAGE,
    /** The next fragment of the latest {@link #MESSAGE}. */
    MORE,
    /** An envelope alone. Both sides number a sender's offers from 0. */
    OFFER,
    /** Asks for the payload of the offer with that number. */
    ACCEPT,
    /** The next fragment of the accepted offers, in the order of their acceptance. */
    DATA,
    /** Gives back that many bytes of credit. */
    CREDIT,
    /** Its sender has closed, and makes no new message and takes none. It still serves its offers. */
    GOODBYE;

    private static final Frame[] KINDS = values();
    private static final DataType[] TYPES = DataType.values();
    private static final int KIND_BITS = 3;
    private static final int TYPE_BITS = 4;

    long header(long number) {
        return number << (KIND_BITS + TYPE_BITS) | ordinal();
    }

    long header(DataType type, long bytes) {
        return header(bytes) | (long) type.ordinal() << KIND_BITS;
    }

    static Frame kindOf(long header) {
        return KINDS[(int) header & ((1 << KIND_BITS) - 1)];
    }

    static DataType typeOf(long header) {
        return TYPES[(int) (header >> KIND_BITS) & ((1 << TYPE_BITS) - 1)];
    }

    /** A size in bytes, or an offer's number. */
    static long numberOf(long header) {
        return header >>> (KIND_BITS + TYPE_BITS);
    }
}
