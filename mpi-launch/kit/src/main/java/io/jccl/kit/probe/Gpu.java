package io.jccl.kit.probe;

import org.bytedeco.cuda.cudart.CUevent_st;
import org.bytedeco.cuda.cudart.CUstream_st;
import org.bytedeco.cuda.global.cudart;
import org.bytedeco.javacpp.IntPointer;
import org.bytedeco.javacpp.Pointer;

/** The CUDA calls that prepare a trial, on the current GPU. */
final class Gpu {
    private Gpu() {}

    /** Throws unless a status of CUDA or NCCL is success. */
    static void check(int status) {
        if (status != 0) {
            throw new IllegalStateException("error " + status + " in " + new Throwable().getStackTrace()[1]);
        }
    }

    static Pointer allocate(long bytes) {
        Pointer memory = new Pointer();
        check(cudart.cudaMalloc(memory, bytes));
        return memory;
    }

    static CUstream_st stream(int flags) {
        CUstream_st stream = new CUstream_st();
        check(cudart.cudaStreamCreateWithFlags(stream, flags));
        return stream;
    }

    static CUstream_st nonBlockingStream() {
        return stream(cudart.cudaStreamNonBlocking);
    }

    static CUevent_st recordedEvent(int flags, CUstream_st stream) {
        CUevent_st event = new CUevent_st();
        check(cudart.cudaEventCreateWithFlags(event, flags));
        check(cudart.cudaEventRecord(event, stream));
        return event;
    }

    /** Waits for the stream if {@code status}, that of the call which queued its work, is success. */
    static int finish(int status, CUstream_st stream) {
        return status != 0 ? status : cudart.cudaStreamSynchronize(stream);
    }

    static void upload(int[] values, Pointer memory, CUstream_st stream) {
        try (IntPointer host = new IntPointer(values)) {
            long bytes = (long) values.length * Integer.BYTES;
            check(finish(cudart.cudaMemcpyAsync(memory, host, bytes, cudart.cudaMemcpyHostToDevice, stream), stream));
        }
    }

    static int[] download(Pointer memory, int count, CUstream_st stream) {
        try (IntPointer host = new IntPointer(count)) {
            long bytes = (long) count * Integer.BYTES;
            check(finish(cudart.cudaMemcpyAsync(host, memory, bytes, cudart.cudaMemcpyDeviceToHost, stream), stream));
            int[] values = new int[count];
            host.get(values);
            return values;
        }
    }
}
