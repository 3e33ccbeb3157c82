package io.jccl.internal.plain;

import io.jccl.internal.host.common.Message;
import io.jccl.internal.host.common.PeerQueue;
import io.jccl.internal.host.common.PendingTransfers;
import java.util.List;

/** Moves a rank's sends and receives through pipes, a packet at a time. */
record PipeQueues(int rank, List<Port> ports) implements PendingTransfers.QueueFactory {
    @Override
    public PeerQueue open(int peer, boolean sending, boolean collective) {
        Port receiver = ports.get(sending ? peer : rank);
        Pipe pipe = (collective ? receiver.transfers : receiver.messages).get(sending ? rank : peer);
        return new PeerQueue() {
            @Override
            protected boolean step(Message message) {
                return sending ? send(message, pipe) : receive(message, pipe, peer);
            }
        };
    }

    private static boolean send(Message message, Pipe pipe) {
        if (pipe.isFull()) {
            return false;
        }
        long offset = message.offset + message.done;
        message.advance(pipe.write(message.code, message.count, message.region, offset, message.bytes - message.done));
        return true;
    }

    private boolean receive(Message message, Pipe pipe, int sender) {
        if (pipe.isEmpty()) {
            return false;
        }
        Packet packet = pipe.first();
        message.compare(rank, sender, packet.code, packet.count);
        message.advance(packet.copyTo(message.region, message.offset + message.done));
        pipe.removeFirst();
        return true;
    }
}
