package io.jccl.internal.job;

import io.jccl.ReduceOp;
import io.jccl.internal.job.control.Notice;
import io.jccl.internal.spi.Call;
import io.jccl.internal.spi.Kind;
import io.jccl.internal.spi.Signature;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** The sends that peers have announced over the control link, until their receives are compared with them. */
final class IncomingSends {
    private record Key(int sender, long number) {}

    private final Map<Key, Signature> signatures = new ConcurrentHashMap<>();

    void add(Notice.Sending notice) {
        signatures.put(
                new Key(notice.member(), notice.send().number()), notice.send().signature());
    }

    /** Takes this rank's number. Returns false if the receive's send has not been announced yet, and throws if the two differ. */
    boolean compare(Call recv, int rank) {
        Signature sent = signatures.remove(new Key(recv.root, recv.number));
        if (sent != null
                && !sent.equals(new Signature(Signature.code(Kind.SEND, recv.type, ReduceOp.SUM, rank), recv.count))) {
            throw Signature.mismatch(rank, recv.signature(), recv.root, sent);
        }
        return sent != null;
    }
}
