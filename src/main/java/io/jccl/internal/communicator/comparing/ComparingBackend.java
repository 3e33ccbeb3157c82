package io.jccl.internal.communicator.comparing;

import io.jccl.BackendKind;
import io.jccl.DataType;
import io.jccl.Device;
import io.jccl.internal.job.CommunicatorStatus;
import io.jccl.internal.os.Region;
import io.jccl.internal.spi.Agreement;
import io.jccl.internal.spi.Allocation;
import io.jccl.internal.spi.Backend;
import io.jccl.internal.spi.Call;
import io.jccl.internal.spi.Deadline;
import io.jccl.internal.spi.GpuBackend;
import io.jccl.internal.spi.Kind;
import io.jccl.internal.spi.Signature;
import org.jspecify.annotations.Nullable;

/**
 * A back end under {@code JCCL_CHECK=1}: before each collective, the ranks all-gather its signature and compare. Sends and
 * receives are left to the back end, since the host's messages always carry theirs.
 */
public class ComparingBackend implements Backend {
    final CommunicatorStatus status;

    private final Backend backend;

    ComparingBackend(Backend backend, CommunicatorStatus status) {
        this.backend = backend;
        this.status = status;
    }

    public static Backend around(Backend backend, CommunicatorStatus status) {
        return backend instanceof GpuBackend gpu
                ? new ComparingGpuBackend(gpu, status)
                : new ComparingBackend(backend, status);
    }

    @Override
    public final void run(Call[] calls, Deadline deadline) {
        for (Call call : calls) {
            if (call.kind.isCollective()) {
                compareSignatures(call, deadline);
                compareCounts(call, deadline);
            }
        }
        runCompared(calls, deadline);
    }

    @Override
    public BackendKind kind() {
        return backend.kind();
    }

    @Override
    public Device device() {
        return backend.device();
    }

    @Override
    public Allocation allocate(long bytes) {
        return backend.allocate(bytes);
    }

    @Override
    public String explainStall(Call[] calls) {
        return backend.explainStall(calls);
    }

    @Override
    public boolean advancesInBackground() {
        return backend.advancesInBackground();
    }

    @Override
    public void assist() {
        backend.assist();
    }

    @Override
    public @Nullable Backend split(int[] members, Agreement agreement, Deadline deadline) {
        return backend.split(members, agreement, deadline);
    }

    @Override
    public void abort() {
        backend.abort();
    }

    @Override
    public void close(long waitNanos) {
        backend.close(waitNanos);
    }

    /** Runs calls whose collectives match on all ranks. */
    void runCompared(Call[] calls, Deadline deadline) {
        backend.run(calls, deadline);
    }

    /** Returns every rank's values, in rank order. */
    final long[] allGather(long[] mine, Deadline deadline) {
        long[] all = new long[mine.length * status.members.size()];
        backend.run(new Call[] {onLongs(Kind.ALL_GATHER, mine, all, mine.length)}, deadline);
        return all;
    }

    void compareSignatures(Call call, Deadline deadline) {
        int size = status.members.size();
        long[] all = allGather(new long[] {call.code(), call.count}, deadline);
        for (int rank = 1; rank < size; rank++) {
            if (all[2 * rank] != all[0] || all[2 * rank + 1] != all[1]) {
                throw Signature.mismatch(0, signatureAt(all, 0), rank, signatureAt(all, rank));
            }
        }
    }

    private void compareCounts(Call call, Deadline deadline) {
        if (call.kind == Kind.ALL_TO_ALL_V) {
            int size = status.members.size();
            long[] coming = new long[size];
            backend.run(new Call[] {onLongs(Kind.ALL_TO_ALL, call.sendCounts, coming, 1)}, deadline);
            for (int rank = 0; rank < size; rank++) {
                if (coming[rank] != call.recvCounts[rank]) {
                    throw Signature.blockMismatch(rank, coming[rank], status.members.member(), call.recvCounts[rank]);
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
