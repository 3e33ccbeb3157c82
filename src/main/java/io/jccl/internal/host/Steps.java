package io.jccl.internal.host;

import io.jccl.internal.os.Memory;
import io.jccl.internal.os.Region;
import io.jccl.internal.spi.Call;
import io.jccl.internal.spi.Signature;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * The one protocol under every collective within a machine. In a step, each rank fills its outbox, raises its flag, and
 * waits for all the other flags; then it may read every outbox. Steps alternate between two sets of boxes. A rank can
 * be at most one step ahead, so the set that it fills is one that everybody has finished reading.
 *
 * <pre>
 * header, one cache line:   0 flag   4 tag   8 count   16 a tiny payload, or a loan: send, recv, end
 * </pre>
 *
 * The tag and count are the call's, and every rank compares every other's with its own at every step.
 *
 * <p>A rank whose buffers are in its arena may offer to lend them instead of filling its outbox. If all offer, the step
 * is done. If not, those that offered fill their outboxes after all and raise the same step's flag again.
 */
final class Steps {
    static final int INLINE_BYTES = 48;

    private static final int TAG = 4;
    private static final int COUNT = 8;
    private static final int INLINE = 16;
    private static final int LENT_SEND = 16;
    private static final int LENT_RECV = 24;
    private static final int LENT_END = 32;
    private static final long NOT_LENT = -1;

    final int rank;
    final int size;

    private final Segment segment;
    private final ByteBuffer shared;
    private final Topology topology;
    private final Waiter waiter;
    private final Arena arena;
    private final PeerArenas arenas;
    private final long[] lentSend;
    private final long[] lentRecv;

    /** A tiny payload gathers here, so that the line which the others are polling is taken from them only once. */
    private final ByteBuffer draft = ByteBuffer.allocateDirect(INLINE_BYTES).order(ByteOrder.nativeOrder());

    private final long draftAddress = Memory.addressOf(draft);
    private int draftBytes;
    private int step;
    private int tag;
    private long count;
    private boolean lending;

    Steps(Segment segment, Topology topology, Waiter waiter, Arena arena, PeerArenas arenas) {
        this.segment = segment;
        this.topology = topology;
        this.waiter = waiter;
        this.arena = arena;
        this.arenas = arenas;
        shared = segment.memory;
        rank = topology.localRank;
        size = topology.localSize();
        lentSend = new long[size];
        lentRecv = new long[size];
    }

    void begin(Call call) {
        tag = call.tag();
        count = call.count;
    }

    /** Where to put a payload of that size for the coming step. */
    long outbox(long bytes) {
        if (bytes <= INLINE_BYTES) {
            draftBytes = (int) bytes;
            return draftAddress;
        }
        return segment.base + segment.slot(rank, (step + 1) & 1);
    }

    /** Where a rank's payload of that size is, in the step just taken. */
    long inbox(int peer, long bytes) {
        if (bytes > INLINE_BYTES) {
            return segment.base + segment.slot(peer, step & 1);
        }
        return peer == rank ? draftAddress : segment.base + segment.header(peer, step & 1) + INLINE;
    }

    /** Takes a step. */
    void meet() {
        int parity = ++step & 1;
        int filled = 2 * step + 1;
        int mine = segment.header(rank, parity);
        for (int at = 0; at < draftBytes; at += Long.BYTES) {
            shared.putLong(mine + INLINE + at, draft.getLong(at));
        }
        draftBytes = 0;
        raise(mine, filled);
        for (int peer = 0; peer < size; peer++) {
            if (peer != rank) {
                int theirs = segment.header(peer, parity);
                if (segment.getAcquire(theirs) != filled) {
                    awaitFilled(theirs, filled, peer);
                }
                compare(theirs, peer);
            }
        }
        // The last to arrive gets here without waiting, so nobody needs to ring sooner.
        segment.ring(Segment.EVERYONE);
    }

    /** Takes a step whose outbox holds, for each other rank r, a piece from {@code offset} on in block r of a buffer. */
    void sendPieces(Region blocks, long offset, long blockBytes, long pieceBytes) {
        long outbox = outbox(pieceBytes * size);
        for (int peer = 0; peer < size; peer++) {
            if (peer != rank) {
                blocks.read(peer * blockBytes + offset, outbox + peer * pieceBytes, pieceBytes);
            }
        }
        meet();
    }

    /**
     * Offers this rank's buffers from those offsets on, if they are in the arena; either may be absent. If it returns
     * true, every rank has, and all use {@link #lentSend} and {@link #lentRecv} until {@link #endLoan}. If it returns
     * false, the coming step is still to be taken.
     */
    boolean lend(Region send, long sendOffset, Region recv, long recvOffset) {
        if ((send.isPresent() && !arena.contains(send)) || (recv.isPresent() && !arena.contains(recv))) {
            return false;
        }
        int parity = (step + 1) & 1;
        int offered = 2 * (step + 1);
        int mine = segment.header(rank, parity);
        shared.putLong(mine + LENT_SEND, send.isPresent() ? send.address() + sendOffset - arena.base() : NOT_LENT);
        shared.putLong(mine + LENT_RECV, recv.isPresent() ? recv.address() + recvOffset - arena.base() : NOT_LENT);
        shared.putLong(mine + LENT_END, Math.max(end(send), end(recv)));
        lending = true;
        raise(mine, offered);
        for (int peer = 0; peer < size; peer++) {
            int theirs = segment.header(peer, parity);
            int flag;
            while (((flag = segment.getAcquire(theirs)) & -2) != offered) {
                waiter.pause();
            }
            waiter.done();
            compare(theirs, peer);
            if (flag != offered) {
                lending = false;
                return false;
            }
        }
        step++;
        segment.ring(Segment.EVERYONE);
        for (int peer = 0; peer < size; peer++) {
            int theirs = segment.header(peer, parity);
            long base = arenas.base(peer, shared.getLong(theirs + LENT_END));
            lentSend[peer] = resolve(base, shared.getLong(theirs + LENT_SEND));
            lentRecv[peer] = resolve(base, shared.getLong(theirs + LENT_RECV));
        }
        return true;
    }

    /** A rank's lent send buffer, or 0 if it has none. */
    long lentSend(int peer) {
        return lentSend[peer];
    }

    /** A rank's lent recv buffer, or 0 if it has none. */
    long lentRecv(int peer) {
        return lentRecv[peer];
    }

    /** Takes the step after which nobody uses another's buffers. */
    void endLoan() {
        meet();
        lending = false;
        waiter.checkLoans();
    }

    boolean isLending() {
        return lending;
    }

    private void raise(int header, int flag) {
        shared.putInt(header + TAG, tag);
        shared.putLong(header + COUNT, count);
        segment.setRelease(header, flag);
    }

    private void awaitFilled(int header, int filled, int peer) {
        boolean refused = false;
        for (int flag; (flag = segment.getAcquire(header)) != filled; waiter.pause()) {
            if (flag == filled - 1 && !refused) {
                // That rank offers a loan, and may be asleep waiting for the answer that this rank's flag gives.
                refused = true;
                segment.ring(Segment.EVERYONE);
                compare(header, peer);
            }
        }
        waiter.done();
    }

    private void compare(int header, int peer) {
        if (shared.getInt(header + TAG) != tag || shared.getLong(header + COUNT) != count) {
            segment.ring(Segment.EVERYONE);
            Signature theirs = new Signature(shared.getInt(header + TAG), shared.getLong(header + COUNT));
            throw Signature.mismatch(topology.rank, new Signature(tag, count), topology.neighbour(peer), theirs);
        }
    }

    private long end(Region region) {
        return region.isPresent() ? region.address() + region.bytes() - arena.base() : 0;
    }

    private static long resolve(long base, long offset) {
        return offset == NOT_LENT ? 0 : base + offset;
    }
}
