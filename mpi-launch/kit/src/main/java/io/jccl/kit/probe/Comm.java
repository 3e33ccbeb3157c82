package io.jccl.kit.probe;

import java.util.concurrent.locks.LockSupport;
import java.util.function.IntSupplier;
import org.bytedeco.cuda.cudart.CUstream_st;
import org.bytedeco.cuda.global.cudart;
import org.bytedeco.cuda.global.nccl;
import org.bytedeco.cuda.nccl.ncclComm;
import org.bytedeco.cuda.nccl.ncclUniqueId;
import org.bytedeco.javacpp.Pointer;

/** A raw NCCL communicator with a stream and two buffers. Messages go between ranks 0 and 1. Counts are of 32-bit integers. */
final class Comm {
    static final int MAX_COUNT = 16 << 20;

    private static final int FIRST_VERSION_THAT_SHARES_GPUS = 23000;

    final ncclComm handle = new ncclComm();
    final CUstream_st stream = Gpu.nonBlockingStream();
    final Pointer input = Gpu.allocate((long) MAX_COUNT * Integer.BYTES);
    final Pointer output = Gpu.allocate((long) MAX_COUNT * Integer.BYTES);
    private final int rank;

    /** One that is yet to be initialized. */
    Comm(int rank) {
        this.rank = rank;
    }

    /** Both processes' communicator, with no connection made yet. */
    static Comm join(Rank self) {
        Comm comm = new Comm(self.number);
        Gpu.check(comm.init(2, self.broadcast(newId())));
        return comm;
    }

    /** The same after a small allreduce and a message each way, which connect the ranks and load NCCL's kernels. */
    static Comm connect(Rank self) {
        Comm comm = join(self);
        Gpu.check(comm.finish(comm.allReduce(1)));
        Gpu.check(comm.finish(group(() -> comm.send(1), () -> comm.recv(1))));
        self.meet();
        return comm;
    }

    static int version() {
        int[] code = new int[1];
        Gpu.check(nccl.ncclGetVersion(code));
        return code[0];
    }

    /** Whether NCCL knows {@code NCCL_MULTI_RANK_GPU_ENABLE}. */
    static boolean canShareGpus() {
        return version() >= FIRST_VERSION_THAT_SHARES_GPUS;
    }

    static byte[] newId() {
        byte[] bytes = new byte[nccl.NCCL_UNIQUE_ID_BYTES];
        try (ncclUniqueId id = new ncclUniqueId()) {
            Gpu.check(nccl.ncclGetUniqueId(id));
            id.internal().get(bytes);
        }
        return bytes;
    }

    static int group(IntSupplier... calls) {
        Gpu.check(nccl.ncclGroupStart());
        for (IntSupplier call : calls) {
            Gpu.check(call.getAsInt());
        }
        return nccl.ncclGroupEnd();
    }

    int init(int size, byte[] uniqueId) {
        try (ncclUniqueId id = new ncclUniqueId()) {
            id.internal().put(uniqueId);
            return nccl.ncclCommInitRank(handle, size, id, rank);
        }
    }

    int split(ncclComm child) {
        return nccl.ncclCommSplit(handle, 0, rank, child, null);
    }

    int allReduce(int count) {
        return allReduce(count, nccl.ncclInt32, nccl.ncclSum);
    }

    int allReduce(int count, int type, int op) {
        return nccl.ncclAllReduce(input, output, count, type, op, handle, stream);
    }

    /** Rank 0 is the root. */
    int broadcast(int count) {
        return nccl.ncclBroadcast(input, output, count, nccl.ncclInt32, 0, handle, stream);
    }

    int reduce(int count) {
        return nccl.ncclReduce(input, output, count, nccl.ncclInt32, nccl.ncclSum, 0, handle, stream);
    }

    int send(int count) {
        return send(count, stream);
    }

    int send(int count, CUstream_st on) {
        return nccl.ncclSend(input, count, nccl.ncclInt32, 1 - rank, handle, on);
    }

    int recv(int count) {
        return recv(count, stream);
    }

    int recv(int count, CUstream_st on) {
        return nccl.ncclRecv(output, count, nccl.ncclInt32, 1 - rank, handle, on);
    }

    int destroy() {
        return nccl.ncclCommDestroy(handle);
    }

    /** If a call's status is success, waits for its stream or for an asynchronous error, and returns that status. */
    int finish(int status) {
        int[] error = {status};
        while (error[0] == 0) {
            int progress = cudart.cudaStreamQuery(stream);
            Gpu.check(nccl.ncclCommGetAsyncError(handle, error));
            if (progress != cudart.cudaErrorNotReady) {
                return error[0] != 0 ? error[0] : progress;
            }
            LockSupport.parkNanos(200_000);
        }
        return error[0];
    }
}
