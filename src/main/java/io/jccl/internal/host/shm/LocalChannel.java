package io.jccl.internal.host.shm;

/**
 * The layout of the messages from one rank to another on the same machine. {@link CellWriter} fills the cells in turn, and
 * {@link CellReader} takes them. A cell stands for a message, or for a fragment of a long one.
 *
 * <pre>
 * 0     taken    how many cells the receiver has finished with
 * 128   cells    each:  0 number   4 code   8 count   16 place   20 length   24 a tiny payload, or a loan
 * then  ring     the payloads that do not fit in their cells
 * </pre>
 */
public final class LocalChannel {
    static final int TAKEN = 0;

    static final int CALL_CODE = 4;
    static final int COUNT = 8;

    /** The payload's offset in the segment, which is in the cell itself or in the ring; or else {@link #LENT}. */
    static final int PLACE = 16;

    /** The whole message is still in the sender's arena, at that extent and offset. */
    static final int LENT = -1;

    static final int LENGTH = 20;
    static final int INLINE = 24;
    static final int LENT_EXTENT = 24;
    static final int LENT_OFFSET = 32;

    static final int LINE_BYTES = 64;
    static final int CELL_BYTES = 128;
    private static final int FIRST_CELL = 128;
    private static final int MIN_CELLS = 8;
    private static final int MAX_CELLS = 64;

    final Segment segment;
    final int sender;
    final int receiver;
    final int start;

    /** A power of two. */
    final int cells;

    final int ring;
    final int ringBytes;

    /** Takes local ranks. */
    public LocalChannel(Segment segment, int sender, int receiver, boolean collective) {
        this.segment = segment;
        this.sender = sender;
        this.receiver = receiver;
        start = segment.channel(sender, receiver, collective);
        cells = Math.max(MIN_CELLS, Math.min(MAX_CELLS, Integer.highestOneBit(segment.channelBytes / CELL_BYTES / 32)));
        ring = start + FIRST_CELL + cells * CELL_BYTES;
        ringBytes = start + segment.channelBytes - ring;
    }

    /** The offset of the cell that comes after that many. */
    int cell(int before) {
        return start + FIRST_CELL + (before & (cells - 1)) * CELL_BYTES;
    }
}
