package io.jccl.internal.host.shm;

import static io.jccl.internal.host.shm.LocalChannel.CALL_CODE;
import static io.jccl.internal.host.shm.LocalChannel.COUNT;
import static io.jccl.internal.host.shm.LocalChannel.LENGTH;
import static io.jccl.internal.host.shm.LocalChannel.LENT;
import static io.jccl.internal.host.shm.LocalChannel.LENT_EXTENT;
import static io.jccl.internal.host.shm.LocalChannel.LENT_OFFSET;
import static io.jccl.internal.host.shm.LocalChannel.PLACE;
import static io.jccl.internal.host.shm.LocalChannel.TAKEN;

import io.jccl.internal.os.Region;
import io.jccl.internal.os.RegionCopier;
import java.nio.ByteBuffer;

/** Takes the cells of a {@link LocalChannel} in turn. Once the next {@link #hasArrived}, the other methods read it. */
public final class CellReader {
    private final LocalChannel channel;
    private final Segment segment;
    private final ByteBuffer shared;
    private int taken;
    private int cell;

    public CellReader(LocalChannel channel) {
        this.channel = channel;
        segment = channel.segment;
        shared = segment.memory;
        cell = channel.cell(0);
    }

    public boolean hasArrived() {
        return segment.getAcquire(cell) == taken + 1;
    }

    public int code() {
        return shared.getInt(cell + CALL_CODE);
    }

    public long count() {
        return shared.getLong(cell + COUNT);
    }

    /** The length of its fragment. */
    public int length() {
        return shared.getInt(cell + LENGTH);
    }

    /** Copies its fragment, and returns the length. */
    public int copyTo(Region target, long offset) {
        long source = segment.base + shared.getInt(cell + PLACE);
        int length = length();
        if (Tuning.staysCached(target) || length <= RegionCopier.UNPINNED_BYTES) {
            segment.copier.get(source, target, offset, length);
        } else {
            target.writeUncached(offset, source, length);
        }
        return length;
    }

    /** Gives the cell back to the sender. */
    public void finish() {
        segment.setRelease(channel.start + TAKEN, ++taken);
        segment.ring(Segment.maskOf(channel.sender));
        cell = channel.cell(taken);
    }

    /** Whether it has no fragment, because the whole message is still in the sender's arena. */
    boolean isLoan() {
        return shared.getInt(cell + PLACE) == LENT;
    }

    long lentExtent() {
        return shared.getLong(cell + LENT_EXTENT);
    }

    long lentOffset() {
        return shared.getLong(cell + LENT_OFFSET);
    }
}
