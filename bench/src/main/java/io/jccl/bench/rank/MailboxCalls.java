package io.jccl.bench.rank;

import io.jccl.DeviceBuffer;
import io.jccl.Mailbox;
import io.jccl.Work;

/** What is timed on JCCL's mailbox. Messages go to the next rank, and come from the previous one. */
record MailboxCalls(Mailbox mailbox, int next, int previous) {
    private static final int TAG = 0;
    private static final byte[] EMPTY = {};

    Workload.Call pingPong(DeviceBuffer send, DeviceBuffer recv, boolean sendsFirst) {
        if (sendsFirst) {
            return root -> {
                mailbox.send(send, next, TAG).await();
                mailbox.recv(recv, previous, TAG).await();
            };
        }
        return root -> {
            mailbox.recv(recv, previous, TAG).await();
            mailbox.send(send, next, TAG).await();
        };
    }

    Workload.Call exchange(DeviceBuffer send, DeviceBuffer recv) {
        return root -> Work.awaitAll(mailbox.recv(recv, previous, TAG), mailbox.send(send, next, TAG));
    }

    /**
     * Sends each slice with its index as the tag, and then an empty marker. A sender's messages arrive in order, so once the
     * marker is received, all the others are waiting unmatched. They are then received from the last tag to the first.
     */
    Workload.Call matching(DeviceBuffer[] sends, DeviceBuffer[] recvs) {
        int markerTag = sends.length;
        Work[] sent = new Work[sends.length + 1];
        return root -> {
            for (int tag = 0; tag < markerTag; tag++) {
                sent[tag] = mailbox.send(sends[tag], next, tag);
            }
            sent[markerTag] = mailbox.sendBytes(EMPTY, next, markerTag);
            mailbox.recvBytes(previous, markerTag).await();
            for (int tag = markerTag - 1; tag >= 0; tag--) {
                mailbox.recv(recvs[tag], previous, tag).await();
            }
            Work.awaitAll(sent);
        };
    }

    Workload.Call polledExchange(DeviceBuffer send, DeviceBuffer recv) {
        return root -> {
            Work received = mailbox.recv(recv, previous, TAG);
            poll(mailbox.send(send, next, TAG));
            poll(received);
        };
    }

    /** Rank 0 sends the messages to rank 1. Any other rank stands by. */
    Workload.Call window(DeviceBuffer[] messages, int rank) {
        Work[] works = new Work[rank < 2 ? messages.length : 0];
        DeviceBuffer empty = DeviceBuffer.wrap(EMPTY);
        return root -> {
            for (int i = 0; i < works.length; i++) {
                works[i] = rank == 0 ? mailbox.send(messages[i], 1, TAG) : mailbox.recv(messages[i], 0, TAG);
            }
            Work.awaitAll(works);
            if (rank < 2) {
                (rank == 0 ? mailbox.recv(empty, 1, TAG) : mailbox.send(empty, 0, TAG)).await();
            }
        };
    }

    static void poll(Work work) {
        while (!work.isDone()) {
            Thread.onSpinWait();
        }
        work.await();
    }
}
