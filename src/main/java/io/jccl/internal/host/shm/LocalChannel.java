package io.jccl.internal.host.shm;

import io.jccl.internal.host.common.Message;
import io.jccl.internal.host.common.PeerQueue;
import io.jccl.internal.host.common.Topology;
import java.nio.ByteBuffer;

/**
 * Messages from one rank to another on the same machine, through a ring of cells.
 *
 * <pre>
 * 0     taken     how many cells the receiver has finished with
 * 128   cells     each:  0 number   4 code   8 count   16 lent extent   24 lent offset, or a tiny payload
 *                        64 any other payload
 * </pre>
 *
 * A large message in the sender's arena takes one cell, which says where it is; the receiver copies it from there.
 */
public final class LocalChannel {
    private static final int CELLS = 4;
    private static final int FIRST_CELL = 128;
    private static final int CALL_CODE = 4;
    private static final int COUNT = 8;
    private static final int LENT_EXTENT = 16;
    private static final int LENT_OFFSET = 24;
    private static final int INLINE = 24;
    private static final int PAYLOAD = 64;

    private final Segment segment;
    private final ByteBuffer shared;
    private final Tuning tuning;
    private final int sender;
    private final int receiver;
    private final int start;
    private final int payloadBytes;

    /** How many cells this side has filled, or taken. */
    private int cells;

    /** Takes local ranks. An instance serves one side. */
    public LocalChannel(Segment segment, Tuning tuning, int sender, int receiver, boolean collective) {
        this.segment = segment;
        this.tuning = tuning;
        this.sender = sender;
        this.receiver = receiver;
        shared = segment.memory;
        start = segment.channel(sender, receiver, collective);
        payloadBytes = Math.min(tuning.chunkBytes(), ((segment.channelBytes - FIRST_CELL) / CELLS - PAYLOAD) & -64);
    }

    public PeerQueue sending(Arena arena) {
        return new PeerQueue() {
            private boolean lent;
            private int taken;

            @Override
            protected boolean step(Message message) {
                if (message.isFinished() || cells - taken == CELLS) {
                    int before = taken;
                    taken = segment.getAcquire(start);
                    return taken != before;
                }
                int cell = nextCell();
                Extent extent = message.done == 0 && message.bytes >= tuning.lendBlockBytes()
                        ? arena.sharedExtentOf(message.region)
                        : null;
                lent = extent != null;
                long length = lent ? message.bytes : Math.min(payloadBytes, message.bytes - message.done);
                if (extent != null) {
                    shared.putLong(cell + LENT_OFFSET, extent.fileOffset(message.region.address() + message.offset));
                } else {
                    message.region.read(message.offset + message.done, payload(cell, length), length);
                }
                shared.putLong(cell + LENT_EXTENT, extent != null ? extent.id : Extent.NONE);
                shared.putInt(cell + CALL_CODE, message.code);
                shared.putLong(cell + COUNT, message.count);
                segment.setRelease(cell, ++cells);
                segment.ring(Segment.maskOf(receiver));
                message.advance(length);
                return true;
            }

            @Override
            protected boolean isComplete(Message message) {
                return message.isFinished() && (!lent || taken == cells);
            }
        };
    }

    public PeerQueue receiving(Topology topology, PeerArenas arenas, Waiter waiter) {
        return new PeerQueue() {
            @Override
            protected boolean step(Message message) {
                int cell = nextCell();
                if (segment.getAcquire(cell) != cells + 1) {
                    return false;
                }
                message.compare(
                        topology.rank,
                        topology.neighbour(sender),
                        shared.getInt(cell + CALL_CODE),
                        shared.getLong(cell + COUNT));
                long lent = shared.getLong(cell + LENT_EXTENT);
                long length =
                        lent != Extent.NONE ? message.bytes : Math.min(payloadBytes, message.bytes - message.done);
                if (lent != Extent.NONE) {
                    waiter.reach(arenas, sender, lent, Extent.NONE);
                    message.region.write(
                            message.offset, arenas.address(sender, lent, shared.getLong(cell + LENT_OFFSET)), length);
                    waiter.checkLoans();
                } else {
                    message.region.write(message.offset + message.done, payload(cell, length), length);
                }
                segment.setRelease(start, ++cells);
                segment.ring(Segment.maskOf(sender));
                message.advance(length);
                return true;
            }
        };
    }

    private int nextCell() {
        return start + FIRST_CELL + (cells & (CELLS - 1)) * (PAYLOAD + payloadBytes);
    }

    private long payload(int cell, long length) {
        return segment.base + cell + (length <= PAYLOAD - INLINE ? INLINE : PAYLOAD);
    }
}
