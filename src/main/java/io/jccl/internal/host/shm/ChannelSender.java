package io.jccl.internal.host.shm;

import static io.jccl.internal.host.shm.LocalChannel.CALL_CODE;
import static io.jccl.internal.host.shm.LocalChannel.CELL_BYTES;
import static io.jccl.internal.host.shm.LocalChannel.COUNT;
import static io.jccl.internal.host.shm.LocalChannel.INLINE;
import static io.jccl.internal.host.shm.LocalChannel.LENGTH;
import static io.jccl.internal.host.shm.LocalChannel.LENT;
import static io.jccl.internal.host.shm.LocalChannel.LENT_EXTENT;
import static io.jccl.internal.host.shm.LocalChannel.LENT_OFFSET;
import static io.jccl.internal.host.shm.LocalChannel.LINE_BYTES;
import static io.jccl.internal.host.shm.LocalChannel.PLACE;
import static io.jccl.internal.host.shm.LocalChannel.TAKEN;

import io.jccl.internal.host.common.Message;
import io.jccl.internal.host.common.PeerQueue;
import io.jccl.internal.os.Region;
import io.jccl.internal.spi.Call;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * The sending end of a {@link LocalChannel}. A message is copied into the channel. A long one in the arena is lent instead:
 * the receiver copies it straight from the program's buffer, while the sender waits.
 */
public final class ChannelSender extends PeerQueue {
    private static final int MIN_FRAGMENT_BYTES = 16 << 10;
    private static final int FRAGMENTS = 4;

    private final LocalChannel channel;
    private final Segment segment;
    private final ByteBuffer shared;
    private final Arena arena;
    private final long lendBytes;
    private final int minFragmentBytes;
    private final int maxFragmentBytes;

    /** For each cell, what {@link #used} was before it was filled. */
    private final long[] usedBefore;

    private int filled;

    /** What the receiver had taken when this side last looked. */
    private int taken;

    /** How many bytes of the ring have ever been used, and where the next goes. */
    private long used;

    private int ringOffset;

    /** Whether the latest cell lends the first message. */
    private boolean lending;

    public ChannelSender(LocalChannel channel, Tuning tuning, Arena arena) {
        this.channel = channel;
        this.arena = arena;
        segment = channel.segment;
        shared = segment.memory;
        lendBytes = tuning.lendBlockBytes();
        maxFragmentBytes = Math.min(tuning.chunkBytes(), (channel.ringBytes / 4) & -LINE_BYTES);
        minFragmentBytes = tuning.crowded() ? maxFragmentBytes : Math.min(MIN_FRAGMENT_BYTES, maxFragmentBytes);
        usedBefore = new long[channel.cells];
    }

    /** Makes a send of the program's, if it is one fragment and there is room for it. Nothing may be queued. */
    public boolean sendAtOnce(Call call, boolean inGroup) {
        long bytes = call.send.bytes();
        if (bytes > (inGroup ? maxFragmentBytes : minFragmentBytes)
                || bytes > channel.ringBytes - ringOffset
                || extentToLend(call.send, bytes) != null
                || (filled - taken == channel.cells && !lookAtReceiver())) {
            return false;
        }
        int cell = nextCell();
        if (!copy(call.send, 0, (int) bytes, cell) && !(lookAtReceiver() && copy(call.send, 0, (int) bytes, cell))) {
            return false;
        }
        publish(cell, call.code(), call.count);

        return true;
    }

    @Override
    protected boolean step(Message message) {
        if (lending || filled - taken == channel.cells) {
            boolean moved = lookAtReceiver();
            if (lending && taken == filled) {
                lending = false;
                message.advance(message.bytes);
            }
            return moved;
        }
        int cell = nextCell();
        Extent extent = message.done == 0 ? extentToLend(message.region, message.bytes) : null;
        if (extent != null) {
            shared.putInt(cell + PLACE, LENT);
            shared.putLong(cell + LENT_EXTENT, extent.id);
            shared.putLong(cell + LENT_OFFSET, extent.fileOffset(message.region.address() + message.offset));
            lending = true;
        } else {
            int length = fragmentBytes(message);
            if (!copy(message.region, message.offset + message.done, length, cell)) {
                return lookAtReceiver();
            }
            message.advance(length);
        }
        publish(cell, message.code, message.count);

        return true;
    }

    private @Nullable Extent extentToLend(Region region, long bytes) {
        return bytes >= lendBytes ? arena.sharedExtentOf(region) : null;
    }

    /**
     * A lone message goes in small fragments, so that the receiver copies one out while this side copies the next in. In a group
     * the receiver has copying of its own to do, and large ones cost less. A fragment stops at the end of the ring.
     */
    private int fragmentBytes(Message message) {
        long wanted = message.inGroup ? maxFragmentBytes : (message.bytes / FRAGMENTS) & -LINE_BYTES;
        long fragment = Math.max(minFragmentBytes, Math.min(wanted, maxFragmentBytes));
        return (int) Math.min(Math.min(fragment, channel.ringBytes - ringOffset), message.bytes - message.done);
    }

    private int nextCell() {
        usedBefore[filled & (channel.cells - 1)] = used;
        return channel.cell(filled);
    }

    /** Copies a fragment into the channel, unless there is no room. */
    private boolean copy(Region region, long offset, int length, int cell) {
        // The ring's last line must be used up too, or every later fragment would be cut to its length.
        boolean inline = length <= CELL_BYTES - INLINE && length != channel.ringBytes - ringOffset;
        int place = inline ? cell + INLINE : reserve(length);
        if (place < 0) {
            return false;
        }
        segment.copier.put(region, offset, segment.base + place, length);
        shared.putInt(cell + PLACE, place);
        shared.putInt(cell + LENGTH, length);
        return true;
    }

    /** Returns the offset of that much of the ring, or -1 if the receiver may still need it. */
    private int reserve(int length) {
        int bytes = (length + LINE_BYTES - 1) & -LINE_BYTES;
        if (used + bytes - usedBefore[taken & (channel.cells - 1)] > channel.ringBytes) {
            return -1;
        }
        int offset = ringOffset;
        used += bytes;
        ringOffset = offset + bytes == channel.ringBytes ? 0 : offset + bytes;
        return channel.ring + offset;
    }

    private void publish(int cell, int code, long count) {
        shared.putInt(cell + CALL_CODE, code);
        shared.putLong(cell + COUNT, count);
        segment.setRelease(cell, ++filled);
        segment.ring(Segment.maskOf(channel.receiver));
    }

    /** Tells whether the receiver has taken any more cells. */
    private boolean lookAtReceiver() {
        int before = taken;
        taken = segment.getAcquire(channel.start + TAKEN);
        return taken != before;
    }
}
