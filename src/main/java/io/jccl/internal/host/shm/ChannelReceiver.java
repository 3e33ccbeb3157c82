package io.jccl.internal.host.shm;

import static io.jccl.internal.host.shm.LocalChannel.CALL_CODE;
import static io.jccl.internal.host.shm.LocalChannel.COUNT;
import static io.jccl.internal.host.shm.LocalChannel.LENGTH;
import static io.jccl.internal.host.shm.LocalChannel.LENT;
import static io.jccl.internal.host.shm.LocalChannel.LENT_EXTENT;
import static io.jccl.internal.host.shm.LocalChannel.LENT_OFFSET;
import static io.jccl.internal.host.shm.LocalChannel.PLACE;
import static io.jccl.internal.host.shm.LocalChannel.TAKEN;

import io.jccl.internal.host.common.Message;
import io.jccl.internal.host.common.PeerQueue;
import io.jccl.internal.host.common.Topology;
import io.jccl.internal.os.RegionCopier;
import io.jccl.internal.spi.Call;
import java.nio.ByteBuffer;

/** The receiving end of a {@link LocalChannel}. */
public final class ChannelReceiver extends PeerQueue {
    private final LocalChannel channel;
    private final Segment segment;
    private final ByteBuffer shared;
    private final PeerArenas arenas;
    private final Waiter waiter;
    private final int rank;
    private final int senderRank;
    private int taken;
    private int cell;

    public ChannelReceiver(LocalChannel channel, Topology topology, PeerArenas arenas, Waiter waiter) {
        this.channel = channel;
        this.arenas = arenas;
        this.waiter = waiter;
        segment = channel.segment;
        shared = segment.memory;
        rank = topology.rank;
        senderRank = topology.neighbour(channel.sender);
        cell = channel.cell(0);
    }

    /**
     * Waits for the message of a receive of the program's, which must be all that this rank has left to do. Takes it and returns
     * true if it is the one expected, and has come in one piece.
     */
    public boolean receiveInOnePiece(Call call) {
        if (!hasArrived()) {
            do {
                waiter.pause();
            } while (!hasArrived());
            waiter.done();
        }
        int place = shared.getInt(cell + PLACE);
        long bytes = call.recv.bytes();
        if (place == LENT
                || shared.getInt(cell + LENGTH) != bytes
                || shared.getInt(cell + CALL_CODE) != Message.codeOfSend(call, rank)
                || shared.getLong(cell + COUNT) != call.count) {
            return false;
        }
        segment.copier.get(segment.base + place, call.recv, 0, bytes);
        finishCell();
        return true;
    }

    @Override
    protected boolean step(Message message) {
        if (!hasArrived()) {
            return false;
        }
        message.compare(rank, senderRank, shared.getInt(cell + CALL_CODE), shared.getLong(cell + COUNT));
        int place = shared.getInt(cell + PLACE);
        if (place == LENT) {
            long extent = shared.getLong(cell + LENT_EXTENT);
            waiter.reach(arenas, channel.sender, extent, Extent.NONE);
            take(message, arenas.address(channel.sender, extent, shared.getLong(cell + LENT_OFFSET)), message.bytes);
            waiter.checkLoans();
        } else if (message.bytes <= RegionCopier.UNPINNED_BYTES) {
            int length = shared.getInt(cell + LENGTH);
            segment.copier.get(segment.base + place, message.region, message.offset + message.done, length);
            message.advance(length);
        } else {
            take(message, segment.base + place, shared.getInt(cell + LENGTH));
        }
        finishCell();
        return true;
    }

    private static void take(Message message, long source, long bytes) {
        if (Tuning.staysCached(message.region)) {
            message.region.write(message.offset + message.done, source, bytes);
        } else {
            message.region.writeUncached(message.offset + message.done, source, bytes);
        }
        message.advance(bytes);
    }

    private boolean hasArrived() {
        return segment.getAcquire(cell) == taken + 1;
    }

    private void finishCell() {
        segment.setRelease(channel.start + TAKEN, ++taken);
        segment.ring(Segment.maskOf(channel.sender));
        cell = channel.cell(taken);
    }
}
