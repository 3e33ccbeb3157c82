package io.jccl.internal.host;

import io.jccl.internal.mpi.MpiPort;
import io.jccl.internal.os.Region;
import io.jccl.internal.spi.Call;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/** The sends and receives of a call or a group. All advance together, so their order cannot deadlock. */
final class Transfers implements Call.TransferSink {
    /** Makes the lane to or from another rank. */
    interface Lanes {
        Lane open(int peer, boolean sending);
    }

    private final int rank;
    private final Lanes lanes;
    private final @Nullable MpiPort port;
    private final @Nullable Lane[] outgoing;
    private final @Nullable Lane[] incoming;
    private final List<Lane> busy = new ArrayList<>();
    private final Queue<Message> spare = new ArrayDeque<>();
    private final Queue<Message> ownSends = new ArrayDeque<>();
    private final Queue<Message> ownRecvs = new ArrayDeque<>();

    Transfers(Topology topology, Lanes lanes, @Nullable MpiPort port) {
        this.lanes = lanes;
        this.port = port;
        rank = topology.rank;
        outgoing = new Lane[topology.size];
        incoming = new Lane[topology.size];
    }

    @Override
    public void send(Call call, int peer, long offset, long count) {
        queueFor(peer, true).add(message(call, peer, call.send, offset, count));
    }

    @Override
    public void recv(Call call, int peer, long offset, long count) {
        queueFor(peer, false).add(message(call, rank, call.recv, offset, count));
    }

    /** Copies this rank's messages to itself, which core has checked to come in matching pairs. */
    void copyOwn() {
        while (!ownSends.isEmpty()) {
            Message send = ownSends.remove();
            Message recv = ownRecvs.remove();
            send.region.copyTo(send.offset, recv.region, recv.offset, send.bytes);
            recycle(send);
            recycle(recv);
        }
    }

    boolean arePending() {
        return !busy.isEmpty();
    }

    /** Does what can be done without waiting, and tells whether there was anything. */
    boolean advance() {
        if (busy.isEmpty()) {
            return false;
        }
        boolean moved = false;
        for (int i = busy.size() - 1; i >= 0; i--) {
            Lane lane = busy.get(i);
            Message first = lane.messages.element();
            moved |= lane.step(first);
            if (lane.isComplete(first)) {
                recycle(lane.messages.remove());
                if (lane.messages.isEmpty()) {
                    busy.set(i, busy.get(busy.size() - 1));
                    busy.remove(busy.size() - 1);
                }
            }
        }
        if (port != null && !busy.isEmpty()) {
            port.poll();
        }
        return moved;
    }

    private Queue<Message> queueFor(int peer, boolean sending) {
        if (peer == rank) {
            return sending ? ownSends : ownRecvs;
        }
        @Nullable Lane[] side = sending ? outgoing : incoming;
        Lane lane = side[peer];
        if (lane == null) {
            lane = lanes.open(peer, sending);
            side[peer] = lane;
        }
        if (lane.messages.isEmpty()) {
            busy.add(lane);
        }
        return lane.messages;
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
