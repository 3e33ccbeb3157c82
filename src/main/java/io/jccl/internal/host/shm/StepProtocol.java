package io.jccl.internal.host.shm;

import io.jccl.internal.host.common.Topology;
import io.jccl.internal.os.Memory;
import io.jccl.internal.os.Region;
import io.jccl.internal.os.RegionCopier;
import io.jccl.internal.spi.Call;
import io.jccl.internal.spi.Signature;
import java.nio.ByteBuffer;

/**
 * The one protocol under every collective within a machine. In a step, each rank fills its outbox, raises its flag, and
 * waits for all the other flags; then it may read every outbox. Steps alternate between two sets of boxes. A rank can
 * be at most one step ahead, so the set that it fills is one that everybody has finished reading.
 *
 * <p>Two ranks instead swap two boxes, so that each fills the one that it has just read. Reading has brought those cache
 * lines to its core already, which halves the traffic between the cores. For the same reason no rank reads back what it
 * has published.
 *
 * <pre>
 * header, one cache line:   0 flag   4 code   8 count   16 a tiny payload, or a loan: send, recv, end
 * </pre>
 *
 * The code and count are the call's, and every rank compares every other's with its own at every step.
 *
 * <p>A rank whose buffers are in its arena may offer to lend them instead of filling its outbox. If all offer, the step
 * is done. If not, those that offered fill their outboxes after all and raise the same step's flag again.
 */
public final class StepProtocol {

    static final int INLINE_BYTES = 48;

    private static final int CALL_CODE = 4;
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
    private final long[] lentEnd;

    /** A tiny payload gathers here, so that the line which the others are polling is taken from them only once. */
    private final int draft;

    private int draftBytes;
    private int step;
    private int code;
    private long count;
    private boolean lending;

    public StepProtocol(Segment segment, Topology topology, Waiter waiter, Arena arena, PeerArenas arenas) {
        this.segment = segment;
        this.topology = topology;
        this.waiter = waiter;
        this.arena = arena;
        this.arenas = arenas;
        shared = segment.memory;
        rank = topology.localRank;
        size = topology.localSize();
        draft = segment.scratch(rank);
        lentSend = new long[size];
        lentRecv = new long[size];
        lentEnd = new long[size];
    }

    public void begin(Call call) {
        code = call.tag();
        count = call.count;
    }

    /** Where to put a payload of that size for the coming step. */
    long outbox(long bytes) {
        if (bytes <= INLINE_BYTES) {
            draftBytes = (int) bytes;
            return segment.base + draft;
        }
        return box(rank, step + 1);
    }

    /** Where another rank's payload of that size is, in the step just taken. */
    long inbox(int peer, long bytes) {
        return bytes > INLINE_BYTES ? box(peer, step) : segment.base + segment.header(peer, step & 1) + INLINE;
    }

    /**
     * An offset into the coming step's boxes that goes round them a chunk at a time. Where data flows one way, writing
     * over lines that are still in a reader's cache is three times slower than over lines that it has dropped.
     */
    long drift(long bytes, int chunkBytes) {
        return bytes <= INLINE_BYTES ? 0 : (long) (step >>> 1) % (segment.slotBytes / chunkBytes) * chunkBytes;
    }

    /** {@link RegionCopier#UNPINNED_BYTES} of this rank's own, which {@link #put} and {@link #get} reach. */
    long scratch() {
        return segment.base + draft + Segment.SCRATCH_BYTES - RegionCopier.UNPINNED_BYTES;
    }

    /** Copies from a region into a box. */
    void put(Region source, long offset, long address, long bytes) {
        segment.copier.put(source, offset, address, bytes);
    }

    /** Copies from a box into a region. */
    void get(long address, Region target, long offset, long bytes) {
        segment.copier.get(address, target, offset, bytes);
    }

    /** Whether the coming outbox is the inbox of the step just taken. */
    boolean swapsBoxes() {
        return size == 2;
    }

    /** Takes a step. */
    public void meet() {
        int parity = ++step & 1;
        int filled = 2 * step + 1;
        int mine = segment.header(rank, parity);
        for (int at = 0; at < draftBytes; at += Long.BYTES) {
            shared.putLong(mine + INLINE + at, shared.getLong(draft + at));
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
        finishStep();
    }

    /** Takes a step whose outbox holds, for each other rank r, a piece from {@code offset} on in block r of a buffer. */
    void sendPieces(Region blocks, long offset, long blockBytes, long pieceBytes) {
        long outbox = outbox(pieceBytes * (size - 1));
        for (int peer = 0; peer < size; peer++) {
            if (peer != rank) {
                put(blocks, peer * blockBytes + offset, outbox + placeOf(peer, rank) * pieceBytes, pieceBytes);
            }
        }
        meet();
    }

    /** Where the piece for this rank is, after {@link #sendPieces}. */
    long pieceFrom(int peer, long pieceBytes) {
        return inbox(peer, pieceBytes * (size - 1)) + placeOf(rank, peer) * pieceBytes;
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
            if (peer != rank && !takeOffer(segment.header(peer, parity), offered, peer)) {
                lending = false;
                return false;
            }
        }
        waiter.checkLoans();
        // Only now, because a wait advances the group's receives, which may move the window on a rank's arena.
        for (int peer = 0; peer < size; peer++) {
            if (peer != rank) {
                long base = arenas.base(peer, lentEnd[peer]);
                lentSend[peer] = resolve(base, lentSend[peer]);
                lentRecv[peer] = resolve(base, lentRecv[peer]);
            }
        }
        lentSend[rank] = send.isPresent() ? send.address() + sendOffset : 0;
        lentRecv[rank] = recv.isPresent() ? recv.address() + recvOffset : 0;
        step++;
        finishStep();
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

    public boolean isLending() {
        return lending;
    }

    private long box(int writer, int someStep) {
        return segment.base
                + (swapsBoxes() ? segment.slot((writer ^ someStep) & 1, 0) : segment.slot(writer, someStep & 1));
    }

    /** The last to arrive gets here without waiting, so nobody needs to ring sooner. */
    private void finishStep() {
        segment.ring(Segment.EVERYONE);
        // Owning the next header's line saves a round trip when this rank raises its flag.
        Memory.prefetchForWrite(segment.base + segment.header(rank, (step + 1) & 1));
    }

    private void raise(int header, int flag) {
        shared.putInt(header + CALL_CODE, code);
        shared.putLong(header + COUNT, count);
        segment.setRelease(header, flag);
    }

    /** Waits for a rank's flag, and notes the offsets of its buffers if it offers them. */
    private boolean takeOffer(int header, int offered, int peer) {
        int flag;
        while (((flag = segment.getAcquire(header)) & -2) != offered) {
            waiter.pause();
        }
        waiter.done();
        compare(header, peer);
        if (flag != offered) {
            return false;
        }
        // Should that rank go on to fill its outbox, these stay as they are: a payload worth lending is never tiny.
        lentSend[peer] = shared.getLong(header + LENT_SEND);
        lentRecv[peer] = shared.getLong(header + LENT_RECV);
        lentEnd[peer] = shared.getLong(header + LENT_END);
        return true;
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
        if (shared.getInt(header + CALL_CODE) != code || shared.getLong(header + COUNT) != count) {
            segment.ring(Segment.EVERYONE);
            Signature theirs = new Signature(shared.getInt(header + CALL_CODE), shared.getLong(header + COUNT));
            throw Signature.mismatch(topology.rank, new Signature(code, count), topology.neighbour(peer), theirs);
        }
    }

    private long end(Region region) {
        return region.isPresent() ? region.address() + region.bytes() - arena.base() : 0;
    }

    /** A writer leaves no place for itself, so that two ranks use the same part of the boxes that they swap. */
    private static int placeOf(int reader, int writer) {
        return reader > writer ? reader - 1 : reader;
    }

    private static long resolve(long base, long offset) {
        return offset == NOT_LENT ? 0 : base + offset;
    }
}
