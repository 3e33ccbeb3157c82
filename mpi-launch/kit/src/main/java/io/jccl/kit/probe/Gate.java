package io.jccl.kit.probe;

import java.util.concurrent.Semaphore;
import org.bytedeco.cuda.cudart.CUstream_st;
import org.bytedeco.cuda.cudart.cudaHostFn_t;
import org.bytedeco.cuda.global.cudart;
import org.bytedeco.javacpp.Pointer;

/** Keeps a stream busy with a host function, which needs no compiler. One stream is held at a time. */
final class Gate {
    private static final Semaphore OPENED = new Semaphore(0);
    private static final cudaHostFn_t WAIT = new cudaHostFn_t() {
        @Override
        public void call(Pointer unused) {
            OPENED.acquireUninterruptibly();
        }
    };

    private Gate() {}

    /** Holds the stream back, and returns what lets it go on and waits until it is idle. */
    static Runnable hold(CUstream_st stream) {
        Gpu.check(cudart.cudaLaunchHostFunc(stream, WAIT, null));
        return () -> {
            OPENED.release();
            Gpu.check(cudart.cudaStreamSynchronize(stream));
        };
    }
}
