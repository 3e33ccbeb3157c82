package io.jccl.internal.host.net;

import io.jccl.internal.host.common.Message;
import io.jccl.internal.host.common.PeerQueue;
import io.jccl.internal.host.common.Topology;
import io.jccl.internal.host.shm.Waiter;
import io.jccl.internal.os.Memory;
import io.jccl.internal.transport.Endpoint;
import io.jccl.internal.transport.Endpoint.Context;
import io.jccl.internal.transport.Operation;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Queue;

/**
 * Messages to or from a rank on another machine, as transport messages of bounded size. Each piece starts with the message's
 * code and count, and is copied through memory of its own: Java arrays move, and after a failure the transport must not be left
 * holding the program's buffer. Two pieces are in flight, so that copying overlaps sending.
 */
public final class RemoteQueue extends PeerQueue {
    private static final int HEADER_BYTES = 16;
    private static final int WINDOW = 2;

    private record Piece(Operation operation, long address, long offset, int bytes) {}

    private final Endpoint endpoint;
    private final Endpoint.Address address;
    private final Waiter waiter;
    private final boolean sending;
    private final int rank;
    private final int peer;
    private final int pieceBytes;
    private final Queue<Piece> inFlight = new ArrayDeque<>();

    public RemoteQueue(Endpoint endpoint, Endpoint.Address address, Waiter waiter, boolean sending, Topology topology, int peer) {
        this.endpoint = endpoint;
        this.address = address;
        this.waiter = waiter;
        this.sending = sending;
        this.peer = peer;
        rank = topology.rank;
        // An all-to-all has every queue going at once.
        pieceBytes = Math.max(16 << 10, Math.min(1 << 20, (16 << 20) / topology.size));
    }

    @Override
    protected boolean step(Message message) {
        if (!message.isFinished() && inFlight.size() < WINDOW) {
            int bytes = (int) Math.min(pieceBytes, message.bytes - message.done);
            inFlight.add(sending ? startSend(message, bytes) : startRecv(message, bytes));
            message.advance(bytes);
            return true;
        }
        Piece oldest = inFlight.element();
        if (!waiter.isDone(oldest.operation())) {
            return false;
        }
        if (!sending) {
            ByteBuffer header = Memory.view(oldest.address(), HEADER_BYTES);
            message.compare(rank, peer, (int) header.getLong(), header.getLong());
            message.region.write(message.offset + oldest.offset(), oldest.address() + HEADER_BYTES, oldest.bytes());
        }
        Memory.free(inFlight.remove().address());
        return true;
    }

    @Override
    protected boolean isComplete(Message message) {
        return message.isFinished() && inFlight.isEmpty();
    }

    private Piece startSend(Message message, int bytes) {
        long piece = Memory.allocate(HEADER_BYTES + (long) bytes);
        Memory.view(piece, HEADER_BYTES).putLong(message.code).putLong(message.count);
        message.region.read(message.offset + message.done, piece + HEADER_BYTES, bytes);
        return new Piece(
                endpoint.send(address, Context.TRANSFERS, piece, HEADER_BYTES + bytes), piece, message.done, bytes);
    }

    /** There is room for a whole piece, so that a longer message than expected is reported and not cut short. */
    private Piece startRecv(Message message, int bytes) {
        int room = HEADER_BYTES + pieceBytes;
        long piece = Memory.allocate(room);
        return new Piece(endpoint.recv(address, Context.TRANSFERS, piece, room), piece, message.done, bytes);
    }
}
