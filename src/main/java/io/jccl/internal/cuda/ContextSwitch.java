package io.jccl.internal.cuda;

import static org.bytedeco.cuda.global.cudart.cuCtxGetCurrent;
import static org.bytedeco.cuda.global.cudart.cuCtxSetCurrent;
import static org.bytedeco.cuda.global.cudart.cudaSetDevice;

import io.jccl.JcclException;
import org.bytedeco.cuda.cudart.CUctx_st;

/**
 * Makes a GPU current on this thread, and puts back what was. One thread uses it at a time, and must not park between
 * {@link #enter} and {@link #leave}: a virtual thread could wake on another carrier.
 *
 * <p>It switches the driver's context, because putting back a fresh thread's device 0 with {@code cudaSetDevice} would
 * create a context there, which takes hundreds of megabytes from another rank's GPU.
 */
public final class ContextSwitch {
    private final CUctx_st context;
    private final CUctx_st previous = new CUctx_st();

    ContextSwitch(CUctx_st context) {
        this.context = context;
    }

    /** A GPU's primary context, which is created if need be. */
    static CUctx_st primaryContext(int ordinal) {
        CUctx_st before = new CUctx_st();
        CUctx_st primary = new CUctx_st();
        check(cuCtxGetCurrent(before), "cuCtxGetCurrent");
        try {
            Cuda.check(cudaSetDevice(ordinal), "cudaSetDevice(" + ordinal + ")");
            check(cuCtxGetCurrent(primary), "cuCtxGetCurrent");
            return primary;
        } finally {
            check(cuCtxSetCurrent(before), "cuCtxSetCurrent");
        }
    }

    public void enter() {
        check(cuCtxGetCurrent(previous), "cuCtxGetCurrent");
        if (previous.address() != context.address()) {
            check(cuCtxSetCurrent(context), "cuCtxSetCurrent");
        }
    }

    public void leave() {
        if (previous.address() != context.address()) {
            check(cuCtxSetCurrent(previous), "cuCtxSetCurrent");
        }
    }

    /** Runs calls that do not park with the GPU current. */
    public void run(Runnable calls) {
        enter();
        try {
            calls.run();
        } finally {
            leave();
        }
    }

    private static void check(int status, String function) {
        if (status != 0) {
            throw new JcclException(function + " failed with CUDA driver error " + status);
        }
    }
}
