package example;

import org.bytedeco.cuda.cudart.CUevent_st;
import org.bytedeco.cuda.global.cudart;

/** A CUDA event of the current GPU, which notes when a stream reaches it. */
final class Event implements AutoCloseable {
    private final CUevent_st handle = new CUevent_st();

    Event() {
        Cuda.check(cudart.cudaEventCreate(handle), "cudaEventCreate");
    }

    void record(Stream stream) {
        Cuda.check(cudart.cudaEventRecord(handle, stream.handle), "cudaEventRecord");
    }

    /** Waits until this event is reached. */
    float millisSince(Event earlier) {
        float[] millis = new float[1];
        Cuda.check(cudart.cudaEventSynchronize(handle), "cudaEventSynchronize");
        Cuda.check(cudart.cudaEventElapsedTime(millis, earlier.handle, handle), "cudaEventElapsedTime");
        return millis[0];
    }

    @Override
    public void close() {
        Cuda.check(cudart.cudaEventDestroy(handle), "cudaEventDestroy");
    }
}
