package example;

import org.bytedeco.cuda.cudart.CUstream_st;
import org.bytedeco.cuda.global.cudart;

/** A CUDA stream of the current GPU. */
final class Stream implements AutoCloseable {
    final CUstream_st handle = new CUstream_st();

    Stream() {
        Cuda.check(cudart.cudaStreamCreateWithFlags(handle, cudart.cudaStreamNonBlocking), "cudaStreamCreateWithFlags");
    }

    /** The {@code cudaStream_t} as JCCL takes it. */
    long address() {
        return handle.address();
    }

    @Override
    public void close() {
        Cuda.check(cudart.cudaStreamDestroy(handle), "cudaStreamDestroy");
    }
}
