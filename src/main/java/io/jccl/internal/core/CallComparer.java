package io.jccl.internal.core;

import io.jccl.BackendKind;
import io.jccl.DataType;
import io.jccl.internal.os.Region;
import io.jccl.internal.spi.Allocation;
import io.jccl.internal.spi.Backend;
import io.jccl.internal.spi.Call;
import io.jccl.internal.spi.Deadline;
import io.jccl.internal.spi.Kind;
import io.jccl.internal.spi.Signature;
import java.util.ArrayList;
import java.util.List;

/**
 * Runs calls under {@code JCCL_CHECK=1}. Before a collective, the ranks all-gather its signature. On NCCL a send is
 * preceded by a message with its own; the host back end's messages always carry one.
 */
final class CallComparer {
    private final Members members;
    private final Backend backend;

    CallComparer(Members members, Backend backend) {
        this.members = members;
        this.backend = backend;
    }

    void run(Call[] calls, Deadline deadline) {
        int transfers = 0;
        for (Call call : calls) {
            if (call.kind.isCollective()) {
                compareCollective(call, deadline);
            }
            transfers += needsAnnouncing(call) ? 1 : 0;
        }
        if (transfers == 0) {
            backend.run(calls, deadline);
            return;
        }
        Allocation memory = backend.allocate((long) transfers * Announcements.BYTES);
        try {
            runAnnounced(calls, new Announcements(members, memory.region()), deadline);
        } finally {
            memory.free();
        }
    }

    private boolean needsAnnouncing(Call call) {
        return !call.kind.isCollective() && backend.kind() == BackendKind.NCCL && call.root != members.rank();
    }

    private void runAnnounced(Call[] calls, Announcements announcements, Deadline deadline) {
        List<Call> together = new ArrayList<>();
        for (Call call : calls) {
            if (needsAnnouncing(call)) {
                together.add(announcements.add(call));
            }
            together.add(call);
        }
        // In a group each announcement goes just ahead of its data. Waiting for all first could deadlock an exchange.
        if (calls.length == 1) {
            backend.run(new Call[] {together.remove(0)}, deadline);
            announcements.compareArrived();
        }
        backend.run(together.toArray(new Call[0]), announcements.watching(deadline));
        announcements.compareArrived();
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
