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
 * Messages to or from a rank on another machine, in pieces of bounded size. Each piece starts with the message's code, the
 * receiver's generation and the count. It is copied through memory of its own: Java arrays move, and after a failure the
 * transport must not be left holding the program's buffer. Two pieces are in flight, so that copying overlaps sending.
 */
public final class RemoteQueue extends PeerQueue {
    /** Where a piece has its receiver's generation. A mailbox, which may have the port before or after, keeps it there too. */
    public static final int GENERATION = 4;

    private static final int HEADER_BYTES = 16;
    private static final int MAX_PIECE_BYTES = 1 << 20;
    private static final int WINDOW = 2;

    private record Piece(Operation operation, long address) {}

    private final Endpoint endpoint;
    private final Endpoint.Address address;
    private final Context context;
    private final Waiter waiter;
    private final boolean sending;
    private final int rank;
    private final int peer;
    private final int pieceBytes;
    private final Queue<Piece> inFlight = new ArrayDeque<>();

    /** How much of the first message has arrived. */
    private long receivedBytes;

    public RemoteQueue(
            Endpoint endpoint,
            Endpoint.Address address,
            Context context,
            Waiter waiter,
            boolean sending,
            Topology topology,
            int peer) {
        this.context = context;
        this.endpoint = endpoint;
        this.address = address;
        this.waiter = waiter;
        this.sending = sending;
        this.peer = peer;
        rank = topology.rank;
        // An all-to-all has every queue going at once, which then take 8 MiB together.
        pieceBytes = Math.max(16 << 10, Math.min(MAX_PIECE_BYTES, (2 << 20) / topology.size));
    }

    /** The room that a receive of that many bytes needs, since the port's earlier owners may have had larger pieces. */
    public static int roomFor(Endpoint endpoint, int bytes) {
        return endpoint.address().generation() == 0 ? bytes : HEADER_BYTES + MAX_PIECE_BYTES;
    }

    @Override
    protected boolean step(Message message) {
        if (!message.isFinished() && inFlight.size() < WINDOW) {
            int bytes = (int) Math.min(pieceBytes, message.bytes - message.done);
            inFlight.add(sending ? startSend(message, bytes) : startRecv());
            message.advance(bytes);
            return true;
        }
        Piece oldest = inFlight.element();
        if (!waiter.isDone(oldest.operation())) {
            return false;
        }
        if (!sending) {
            take(oldest, message);
        }
        Memory.free(inFlight.remove().address());
        return true;
    }

    @Override
    protected boolean isComplete(Message message) {
        return message.isFinished() && inFlight.isEmpty();
    }

    private void take(Piece piece, Message message) {
        ByteBuffer header = Memory.view(piece.address(), HEADER_BYTES);
        if (header.getInt(GENERATION) != endpoint.address().generation()) {
            // It was sent to a communicator that has been closed since.
            inFlight.add(startRecv());
            return;
        }
        message.compare(rank, peer, header.getInt(0), header.getLong(Long.BYTES));
        long bytes = Math.min(pieceBytes, message.bytes - receivedBytes);
        message.region.write(message.offset + receivedBytes, piece.address() + HEADER_BYTES, bytes);
        receivedBytes = receivedBytes + bytes == message.bytes ? 0 : receivedBytes + bytes;
    }

    private Piece startSend(Message message, int bytes) {
        long piece = Memory.allocate(HEADER_BYTES + (long) bytes);
        Memory.view(piece, HEADER_BYTES)
                .putInt(message.code)
                .putInt(address.generation())
                .putLong(message.count);
        message.region.read(message.offset + message.done, piece + HEADER_BYTES, bytes);
        return new Piece(endpoint.send(address, context, piece, HEADER_BYTES + bytes), piece);
    }

    /** There is room for a whole piece, so that a longer message than expected is reported and not cut short. */
    private Piece startRecv() {
        int room = roomFor(endpoint, HEADER_BYTES + pieceBytes);
        long piece = Memory.allocate(room);
        return new Piece(endpoint.recv(address, context, piece, room), piece);
    }
}
