package io.jccl.internal.communicator.comparing;

import io.jccl.internal.job.CommunicatorStatus;
import io.jccl.internal.os.Backoff;
import io.jccl.internal.spi.Call;
import io.jccl.internal.spi.Deadline;
import io.jccl.internal.spi.GpuBackend;
import io.jccl.internal.spi.Kind;
import io.jccl.internal.spi.Signature;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Queue;

/**
 * NCCL under {@code JCCL_CHECK=1}. NCCL compares nothing, so each send is also announced over the control link. As a message
 * of its own, the announcement would change how NCCL batches a group, and so could deadlock a correct program.
 */
final class ComparingGpuBackend extends ComparingBackend implements GpuBackend {
    private static final Enqueued FINISHED = new Enqueued() {
        @Override
        public void await(Deadline deadline) {}

        @Override
        public void discard() {}
    };

    private final GpuBackend backend;

    /** For each peer, how many sends to it have run, and how many receives from it. */
    private final long[] sent;

    private final long[] received;

    ComparingGpuBackend(GpuBackend backend, CommunicatorStatus status) {
        super(backend, status);
        this.backend = backend;
        sent = new long[status.members.size()];
        received = new long[sent.length];
    }

    @Override
    public boolean enqueuesAtOnce(Call[] calls) {
        return false;
    }

    @Override
    public void checkStream(String method, long stream) {
        backend.checkStream(method, stream);
    }

    @Override
    public void followDefaultStream(Call[] calls) {
        backend.followDefaultStream(calls);
    }

    /** Comparing takes a wait on the host, so the calls wait for the stream there, and then run to their end. */
    @Override
    public Enqueued enqueue(Call[] calls, OptionalLong stream, Deadline deadline) {
        backend.enqueue(new Call[0], stream, deadline).await(deadline);
        run(calls, deadline);
        return FINISHED;
    }

    @Override
    public void setTimeout(long nanos) {
        backend.setTimeout(nanos);
    }

    /** NCCL would take a message that is still on its way for a block of this collective, and the other way round. */
    @Override
    void compareSignatures(Call call, long collectives, Deadline deadline) {
        super.compareSignatures(call, collectives, deadline);
        if (!call.kind.isTransfers()) {
            return;
        }
        int size = sent.length;
        int rank = status.members.member();
        long[] allSent = allGather(sent, deadline);
        for (int peer = 0; peer < size; peer++) {
            if (allSent[peer * size + rank] != received[peer] && takesBlockFrom(call, peer, rank)) {
                throw Signature.mismatch(
                        "rank " + peer + " has sent rank " + rank + " a message that is not received before "
                                + call.kind.method() + "; NCCL would take it for a block of that call",
                        peer,
                        rank);
            }
        }
    }

    @Override
    void runCompared(Call[] calls, Deadline deadline) {
        Map<Integer, Queue<Call>> receives = new HashMap<>();
        for (Call call : calls) {
            if (call.kind.isCollective() || call.root == status.members.member()) {
                continue;
            }
            if (call.kind == Kind.SEND) {
                sent[call.root]++;
                status.announceSend(call);
            } else {
                received[call.root]++;
                receives.computeIfAbsent(call.root, peer -> new ArrayDeque<>()).add(call);
            }
        }
        // A mismatch may hang inside NCCL, or finish in silence.
        backend.run(calls, deadline.checkedBy(() -> {
            deadline.check();
            compareAnnounced(receives);
        }));
        for (Backoff backoff = new Backoff(); !compareAnnounced(receives); backoff.rest()) {
            deadline.check();
        }
    }

    private static boolean takesBlockFrom(Call call, int peer, int rank) {
        if (call.kind == Kind.ALL_TO_ALL_V) {
            // Even an empty block's count is compared by way of a transfer.
            return true;
        }
        if (call.kind == Kind.GATHER_V) {
            return rank == call.root && call.recvCounts[peer] > 0;
        }
        if (call.kind == Kind.SCATTER_V) {
            return peer == call.root && call.ownCount() > 0;
        }
        return call.count > 0
                && (call.kind == Kind.SCATTER ? peer == call.root : call.kind != Kind.GATHER || rank == call.root);
    }

    /** Drops the receives that match their sends, which each peer announces in order. Tells whether none is left. */
    private synchronized boolean compareAnnounced(Map<Integer, Queue<Call>> receives) {
        receives.values().removeIf(fromPeer -> {
            while (!fromPeer.isEmpty() && status.compareWithSend(fromPeer.element())) {
                fromPeer.remove();
            }
            return fromPeer.isEmpty();
        });
        return receives.isEmpty();
    }
}
