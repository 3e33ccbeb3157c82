package io.jccl.internal.core;

import io.jccl.BackendKind;
import io.jccl.DataType;
import io.jccl.JcclException;
import io.jccl.ReduceOp;
import io.jccl.internal.os.Region;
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
    @SuppressWarnings("ArrayRecordComponent") // A receive fills it in.
    private record Announced(Call call, long[] signature) {}

    private final Members members;
    private final Backend backend;

    CallComparer(Members members, Backend backend) {
        this.members = members;
        this.backend = backend;
    }

    void run(Call[] calls, Deadline deadline) {
        List<Call> together = new ArrayList<>();
        List<Announced> announced = new ArrayList<>();
        for (Call call : calls) {
            if (call.kind.isCollective()) {
                compareCollective(call, deadline);
            } else if (backend.kind() == BackendKind.NCCL && call.root != members.rank()) {
                long[] signature = {call.tag(), call.count};
                boolean sends = call.kind == Kind.SEND;
                together.add(onLongs(
                        call.kind, sends ? signature : new long[0], sends ? new long[0] : signature, 2, call.root));
                announced.add(new Announced(call, signature));
            }
            together.add(call);
        }
        // In a group the signatures go with the data. Waiting for them first could deadlock a correct exchange.
        if (calls.length == 1 && !announced.isEmpty()) {
            backend.run(new Call[] {together.remove(0)}, deadline);
            compareTransfer(announced.remove(0));
        }
        backend.run(together.toArray(new Call[0]), deadline);
        announced.forEach(this::compareTransfer);
    }

    private void compareCollective(Call call, Deadline deadline) {
        long[] all = new long[2 * members.size()];
        backend.run(new Call[] {onLongs(Kind.ALL_GATHER, new long[] {call.tag(), call.count}, all, 2, 0)}, deadline);
        for (int rank = 1; rank < members.size(); rank++) {
            if (all[2 * rank] != all[0] || all[2 * rank + 1] != all[1]) {
                throw Signature.mismatch(0, signatureAt(all, 0), rank, signatureAt(all, rank));
            }
        }
        if (call.kind == Kind.ALL_TO_ALL_V) {
            long[] coming = new long[members.size()];
            backend.run(new Call[] {onLongs(Kind.ALL_TO_ALL, call.sendCounts, coming, 1, 0)}, deadline);
            for (int rank = 0; rank < coming.length; rank++) {
                if (coming[rank] != call.recvCounts[rank]) {
                    throw new JcclException("the ranks' calls do not match: in allToAll, rank " + rank + " sends "
                            + coming[rank] + " x " + call.type + " but rank " + members.rank() + " expects "
                            + call.recvCounts[rank]);
                }
            }
        }
    }

    private void compareTransfer(Announced transfer) {
        Call call = transfer.call();
        Signature sent = signatureAt(transfer.signature(), 0);
        Signature expected =
                new Signature(Signature.tag(Kind.SEND, call.type, ReduceOp.SUM, members.rank()), call.count);
        if (call.kind == Kind.RECV && !sent.equals(expected)) {
            throw Signature.mismatch(members.rank(), call.signature(), call.root, sent);
        }
    }

    private static Signature signatureAt(long[] pairs, int index) {
        return new Signature((int) pairs[2 * index], pairs[2 * index + 1]);
    }

    private static Call onLongs(Kind kind, long[] send, long[] recv, int count, int peer) {
        Call call = new Call();
        call.kind = kind;
        call.type = DataType.INT64;
        call.count = count;
        call.root = peer;
        call.send = Region.ofArray(send, (long) send.length * Long.BYTES);
        call.recv = Region.ofArray(recv, (long) recv.length * Long.BYTES);
        return call;
    }
}
