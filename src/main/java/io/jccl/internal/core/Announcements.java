package io.jccl.internal.core;

import io.jccl.DataType;
import io.jccl.ReduceOp;
import io.jccl.internal.cuda.Gpu;
import io.jccl.internal.os.Region;
import io.jccl.internal.spi.Call;
import io.jccl.internal.spi.Deadline;
import io.jccl.internal.spi.Kind;
import io.jccl.internal.spi.Signature;
import java.util.ArrayList;
import java.util.List;

/**
 * The signatures that go ahead of sends on NCCL under {@code JCCL_CHECK=1}. They arrive in zeroed GPU memory, where they
 * can be read while a mismatched transfer behind them is stuck. Each is a tag and a count, plus 1 so that neither is 0.
 */
final class Announcements {
    static final int BYTES = 2 * Long.BYTES;

    private final int rank;
    private final Gpu gpu;
    private final Region slots;
    private final List<Call> announced = new ArrayList<>();

    Announcements(Members members, Region slots) {
        this.slots = slots;
        rank = members.rank();
        gpu = Gpu.of(members.device().ordinal());
    }

    /** Returns the send or receive that carries this one's signature. */
    Call add(Call transfer) {
        Call carrier = new Call();
        carrier.kind = transfer.kind;
        carrier.root = transfer.root;
        carrier.type = DataType.INT64;
        carrier.count = 2;
        if (transfer.kind == Kind.SEND) {
            carrier.send = Region.ofArray(new long[] {transfer.tag() + 1L, transfer.count + 1}, BYTES);
        } else {
            carrier.recv = slots.slice((long) announced.size() * BYTES, BYTES);
        }
        announced.add(transfer);
        return carrier;
    }

    /** Throws if a signature that has arrived is not what its receive expects. */
    void compareArrived() {
        long[] arrived = new long[2 * announced.size()];
        gpu.download(slots.address(), Region.ofArray(arrived, (long) announced.size() * BYTES));
        for (int i = 0; i < announced.size(); i++) {
            Call call = announced.get(i);
            Signature sent = new Signature((int) (arrived[2 * i] - 1), arrived[2 * i + 1] - 1);
            Signature expected = new Signature(Signature.tag(Kind.SEND, call.type, ReduceOp.SUM, rank), call.count);
            if (arrived[2 * i] != 0 && arrived[2 * i + 1] != 0 && !sent.equals(expected)) {
                throw Signature.mismatch(rank, call.signature(), call.root, sent);
            }
        }
    }

    /** A deadline that also ends a wait at the first mismatch. */
    Deadline watching(Deadline deadline) {
        return deadline.checkedBy(() -> {
            deadline.check();
            compareArrived();
        });
    }
}
