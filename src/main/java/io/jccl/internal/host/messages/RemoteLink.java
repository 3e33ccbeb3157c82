package io.jccl.internal.host.messages;

import io.jccl.JcclException;
import io.jccl.internal.host.net.RemoteQueue;
import io.jccl.internal.os.Memory;
import io.jccl.internal.os.Region;
import io.jccl.internal.transport.Endpoint;
import io.jccl.internal.transport.Endpoint.Context;
import io.jccl.internal.transport.Operation;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The link to a rank on another machine. A frame is one message of the transport, copied through memory of its own. Its
 * receives are always posted, so that a sender never waits for the program to post one.
 */
final class RemoteLink implements FrameLink {
    private static final int TAG = 0;
    private static final int GENERATION = RemoteQueue.GENERATION;
    private static final int HEADER = 8;
    private static final int LENGTH = 16;
    private static final int FRAGMENT = 24;

    private static final int MAX_FRAGMENT_BYTES = 256 << 10;

    /** Frames in flight each way, so that copying overlaps sending. */
    private static final int WINDOW = 2;

    /** The memory of one frame, and the operation that is using it, if any. */
    private static final class Slot {
        final long address;
        final ByteBuffer fields;

        @Nullable
        Operation operation;

        Slot(int bytes) {
            address = Memory.allocate(bytes);
            fields = Memory.view(address, FRAGMENT);
        }

        boolean isIdle() {
            return operation == null || operation.isDone();
        }
    }

    private final Endpoint endpoint;
    private final Endpoint.Address peer;
    private final int fragmentBytes;
    private final int roomBytes;

    /** Made as they are first needed. */
    private final List<Slot> outgoing = new ArrayList<>(WINDOW);

    private final List<Slot> incoming = new ArrayList<>(WINDOW);
    private long written;
    private long sent;
    private long read;

    RemoteLink(Endpoint endpoint, Endpoint.Address peer, int ranks) {
        this.endpoint = endpoint;
        this.peer = peer;
        fragmentBytes = Math.max(16 << 10, Math.min(MAX_FRAGMENT_BYTES, Integer.highestOneBit((2 << 20) / ranks)));
        roomBytes = RemoteQueue.roomFor(endpoint, FRAGMENT + fragmentBytes);
    }

    @Override
    public int write(int tag, long header, Region payload, long offset, boolean exchanging) {
        if (written - sent() == WINDOW) {
            return NO_ROOM;
        }
        if (outgoing.size() < WINDOW) {
            outgoing.add(new Slot(FRAGMENT + fragmentBytes));
        }
        Slot slot = slotOf(outgoing, written);
        int length = (int) Math.min(fragmentBytes, payload.bytes() - offset);
        slot.fields
                .putInt(TAG, tag)
                .putInt(GENERATION, peer.generation())
                .putLong(HEADER, header)
                .putLong(LENGTH, length);
        if (length > 0) {
            payload.read(offset, slot.address + FRAGMENT, length);
        }
        slot.operation = endpoint.send(peer, Context.POINT_TO_POINT, slot.address, FRAGMENT + length);
        written++;
        return length;
    }

    @Override
    public long written() {
        return written;
    }

    @Override
    public long sent() {
        while (sent < written && slotOf(outgoing, sent).isIdle()) {
            sent++;
        }
        return sent;
    }

    @Override
    public boolean hasFrame() {
        while (incoming.size() < WINDOW) {
            incoming.add(new Slot(roomBytes));
            post(incoming.get(incoming.size() - 1));
        }
        while (slotOf(incoming, read).isIdle()) {
            if (slotOf(incoming, read).fields.getInt(GENERATION)
                    == endpoint.address().generation()) {
                return true;
            }
            // It was sent to a communicator or mailbox that has been closed since.
            finishFrame();
        }
        return false;
    }

    @Override
    public int tag() {
        return slotOf(incoming, read).fields.getInt(TAG);
    }

    @Override
    public long header() {
        return slotOf(incoming, read).fields.getLong(HEADER);
    }

    @Override
    public int copyTo(Region target, long offset) {
        Slot slot = slotOf(incoming, read);
        long length = slot.fields.getLong(LENGTH);
        if (length < 0 || length > Math.min(fragmentBytes, target.bytes() - offset)) {
            throw new JcclException("a message from another rank is malformed: a fragment has " + length + " bytes");
        }
        if (length > 0) {
            target.write(offset, slot.address + FRAGMENT, length);
        }
        return (int) length;
    }

    @Override
    public void finishFrame() {
        post(slotOf(incoming, read++));
    }

    /** Asks the transport to withdraw the posted receives. */
    void cancel() {
        for (Slot slot : incoming) {
            if (slot.operation != null) {
                slot.operation.cancel();
            }
        }
    }

    /** Frees the memory that the transport has finished with, and tells whether that was all. Only this may follow. */
    boolean free() {
        outgoing.removeIf(RemoteLink::freeIfIdle);
        incoming.removeIf(RemoteLink::freeIfIdle);
        return outgoing.isEmpty() && incoming.isEmpty();
    }

    private static boolean freeIfIdle(Slot slot) {
        try {
            if (!slot.isIdle()) {
                return false;
            }
        } catch (JcclException failed) {
            // An operation that has failed is over too.
        }
        Memory.free(slot.address);
        return true;
    }

    private void post(Slot slot) {
        slot.operation = endpoint.recv(peer, Context.POINT_TO_POINT, slot.address, roomBytes);
    }

    private static Slot slotOf(List<Slot> slots, long frame) {
        return slots.get((int) (frame % WINDOW));
    }
}
