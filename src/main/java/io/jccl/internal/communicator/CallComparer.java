package io.jccl.internal.communicator;

import io.jccl.BackendKind;
import io.jccl.DataType;
import io.jccl.internal.job.CommunicatorStatus;
import io.jccl.internal.job.control.Notice;
import io.jccl.internal.os.Backoff;
import io.jccl.internal.os.Region;
import io.jccl.internal.spi.Backend;
import io.jccl.internal.spi.Call;
import io.jccl.internal.spi.Deadline;
import io.jccl.internal.spi.Kind;
import io.jccl.internal.spi.Signature;
import java.util.ArrayList;
import java.util.List;

/**
 * Runs calls under {@code JCCL_CHECK=1}. Before a collective, the ranks all-gather its signature. The host back end's
 * messages always carry theirs. On NCCL a send's goes over the control link: as a message of its own, it would change how
 * NCCL batches a group, and so could deadlock a correct program.
 */
final class CallComparer {
    private final Members members;
    private final CommunicatorStatus health;
    private final Backend backend;

    CallComparer(Members members, CommunicatorStatus health, Backend backend) {
        this.members = members;
        this.health = health;
        this.backend = backend;
    }

    void run(Request[] calls, Deadline deadline) {
        List<Request> uncompared = new ArrayList<>();
        for (Request call : calls) {
            if (call.kind.isCollective()) {
                compareCollective(call, deadline);
            } else if (backend.kind() == BackendKind.NCCL && call.root != members.rank()) {
                if (call.kind == Kind.SEND) {
                    announce(call);
                } else {
                    uncompared.add(call);
                }
            }
        }
        // A mismatch may hang inside NCCL, or finish in silence.
        backend.run(calls, deadline.checkedBy(() -> {
            deadline.check();
            compareAnnounced(uncompared);
        }));
        for (Backoff backoff = new Backoff(); !compareAnnounced(uncompared); backoff.rest()) {
            deadline.check();
        }
    }

    private void announce(Request send) {
        Notice.Entry entry = new Notice.Entry(send.number, send.signature());
        health.job.tell(health.ranks[send.root], new Notice.Sending(health.id, members.rank(), entry));
    }

    /** Drops the receives that match, or whose sends can no longer be heard of. Tells whether none is left. */
    private synchronized boolean compareAnnounced(List<Request> receives) {
        receives.removeIf(recv -> {
            boolean audible = health.job.hears(health.ranks[recv.root]);
            return health.incomingSends.compare(recv) || !audible;
        });
        return receives.isEmpty();
    }

    private void compareCollective(Call call, Deadline deadline) {
        long[] all = new long[2 * members.size()];
        backend.run(new Call[] {onLongs(Kind.ALL_GATHER, new long[] {call.tag(), call.count}, all, 2)}, deadline);
        for (int rank = 1; rank < members.size(); rank++) {
            if (all[2 * rank] != all[0] || all[2 * rank + 1] != all[1]) {
                throw Signature.mismatch(0, signatureAt(all, 0), rank, signatureAt(all, rank));
            }
        }
        if (call.kind == Kind.ALL_TO_ALL_V) {
            long[] coming = new long[members.size()];
            backend.run(new Call[] {onLongs(Kind.ALL_TO_ALL, call.sendCounts, coming, 1)}, deadline);
            for (int rank = 0; rank < coming.length; rank++) {
                if (coming[rank] != call.recvCounts[rank]) {
                    throw Signature.blockMismatch(rank, coming[rank], members.rank(), call.recvCounts[rank]);
                }
            }
        }
    }

    private static Signature signatureAt(long[] pairs, int index) {
        return new Signature((int) pairs[2 * index], pairs[2 * index + 1]);
    }

    private static Call onLongs(Kind kind, long[] send, long[] recv, int count) {
        Call call = new Call();
        call.kind = kind;
        call.type = DataType.INT64;
        call.count = count;
        call.send = Region.ofArray(send, (long) send.length * Long.BYTES);
        call.recv = Region.ofArray(recv, (long) recv.length * Long.BYTES);
        return call;
    }
}
