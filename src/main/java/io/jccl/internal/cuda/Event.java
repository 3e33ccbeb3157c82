package io.jccl.internal.cuda;

import static org.bytedeco.cuda.global.cudart.cudaEventCreateWithFlags;
import static org.bytedeco.cuda.global.cudart.cudaEventDestroy;
import static org.bytedeco.cuda.global.cudart.cudaEventDisableTiming;
import static org.bytedeco.cuda.global.cudart.cudaEventQuery;
import static org.bytedeco.cuda.global.cudart.cudaEventRecord;
import static org.bytedeco.cuda.global.cudart.cudaEventSynchronize;

import org.bytedeco.cuda.cudart.CUevent_st;

/** A mark in a CUDA stream. Its GPU must be current for every call. */
public final class Event {
    private final CUevent_st handle = new CUevent_st();

    public Event() {
        Cuda.check(cudaEventCreateWithFlags(handle, cudaEventDisableTiming), "cudaEventCreateWithFlags");
    }

    public void record(Stream stream) {
        Cuda.check(cudaEventRecord(handle, stream.handle()), "cudaEventRecord");
    }

    public boolean isReached() {
        return Stream.isComplete(cudaEventQuery(handle), "cudaEventQuery");
    }

    public void destroy() {
        Cuda.check(cudaEventDestroy(handle), "cudaEventDestroy");
    }

    /** Waits with no deadline, so it is only for streams that never depend on another rank. */
    void synchronize() {
        Cuda.check(cudaEventSynchronize(handle), "cudaEventSynchronize");
    }

    CUevent_st handle() {
        return handle;
    }
}
