package io.jccl.internal.host.common;

import io.jccl.internal.os.Region;
import io.jccl.internal.spi.Call;
import io.jccl.internal.transport.Endpoint;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * The sends and receives of a call or a group. All advance together, so their order cannot deadlock. Those that a collective
 * is made of have queues of their own, so they never match the program's, whichever call those were made in.
 */
public final class PendingTransfers implements Call.TransferSink {
    /** Makes the queue to or from another rank. */
    public interface QueueFactory {
        PeerQueue open(int peer, boolean sending, boolean collective);
    }

    private final int rank;
    private final QueueFactory queues;
    private final @Nullable Endpoint endpoint;

    /** Two for each peer: the program's, and the collectives'. */
    private final @Nullable PeerQueue[] outgoing;

    private final @Nullable PeerQueue[] incoming;
    private final List<PeerQueue> busy = new ArrayList<>();
    private final Queue<Message> spare = new ArrayDeque<>();
    private final Queue<Message> ownSends = new ArrayDeque<>();
    private final Queue<Message> ownRecvs = new ArrayDeque<>();

    public PendingTransfers(Topology topology, QueueFactory queues, @Nullable Endpoint endpoint) {
        this.queues = queues;
        this.endpoint = endpoint;
        rank = topology.rank;
        outgoing = new PeerQueue[2 * topology.size];
        incoming = new PeerQueue[2 * topology.size];
    }

    @Override
    public void send(Call call, int peer, long offset, long count) {
        queueFor(call, peer, true).add(message(call, peer, call.send, offset, count));
    }

    @Override
    public void recv(Call call, int peer, long offset, long count) {
        queueFor(call, peer, false).add(message(call, rank, call.recv, offset, count));
    }

    /** Copies this rank's messages to itself. They come in matching pairs, and a group has the collectives' first. */
    public void copyOwn() {
        while (!ownSends.isEmpty()) {
            Message send = ownSends.remove();
            Message recv = ownRecvs.remove();
            send.region.copyTo(send.offset, recv.region, recv.offset, send.bytes);
            recycle(send);
            recycle(recv);
        }
    }

    public boolean arePending() {
        return !busy.isEmpty();
    }

    /** Does what can be done without waiting, and tells whether there was anything. */
    public boolean advance() {
        if (busy.isEmpty()) {
            return false;
        }
        boolean moved = false;
        for (int i = busy.size() - 1; i >= 0; i--) {
            PeerQueue queue = busy.get(i);
            Message first = queue.messages.element();
            moved |= queue.step(first);
            if (queue.isComplete(first)) {
                recycle(queue.messages.remove());
                if (queue.messages.isEmpty()) {
                    busy.set(i, busy.get(busy.size() - 1));
                    busy.remove(busy.size() - 1);
                }
            }
        }
        if (endpoint != null && !busy.isEmpty()) {
            endpoint.poll();
        }
        return moved;
    }

    private Queue<Message> queueFor(Call call, int peer, boolean sending) {
        if (peer == rank) {
            return sending ? ownSends : ownRecvs;
        }
        @Nullable PeerQueue[] side = sending ? outgoing : incoming;
        boolean collective = call.kind.isCollective();
        int index = 2 * peer + (collective ? 1 : 0);
        PeerQueue queue = side[index];
        if (queue == null) {
            queue = queues.open(peer, sending, collective);
            side[index] = queue;
        }
        if (queue.messages.isEmpty()) {
            busy.add(queue);
        }
        return queue.messages;
    }

    private Message message(Call call, int receiver, Region region, long offset, long count) {
        Message message = spare.isEmpty() ? new Message() : spare.remove();
        message.set(call, receiver, region, offset, count);
        return message;
    }

    private void recycle(Message message) {
        message.region = Region.NONE;
        spare.add(message);
    }
}
