package io.jccl.internal.cuda;

import static org.bytedeco.cuda.global.cudart.cuCtxGetCurrent;
import static org.bytedeco.cuda.global.cudart.cuCtxSetCurrent;
import static org.bytedeco.cuda.global.cudart.cudaSetDevice;
import static org.bytedeco.cuda.global.cudart.cudaStreamCaptureModeRelaxed;
import static org.bytedeco.cuda.global.cudart.cudaThreadExchangeStreamCaptureMode;

import io.jccl.JcclException;
import io.jccl.internal.os.Backoff;
import io.jccl.internal.spi.Deadline;
import java.util.function.Supplier;
import org.bytedeco.cuda.cudart.CUctx_st;

/**
 * Makes a GPU current on this thread, and puts back what was. One thread uses it at a time. Between {@link #enter} and
 * {@link #leave} it may park only through {@link #rest}: a virtual thread could wake on another carrier.
 *
 * <p>It switches the driver's context, because putting back a fresh thread's device 0 with {@code cudaSetDevice} would
 * create a context there, which takes hundreds of megabytes from another rank's GPU.
 *
 * <p>It also relaxes the thread's capture mode. Otherwise even polling an event would fail, and spoil the graph, whenever
 * any of the program's threads was capturing one in global mode.
 */
public final class ContextSwitch {
    private final CUctx_st context;
    private final CUctx_st previous = new CUctx_st();
    private final IntCell captureMode = new IntCell(cudaStreamCaptureModeRelaxed);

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
        exchangeCaptureMode();
    }

    public void leave() {
        exchangeCaptureMode();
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

    /** The same for a call with a result. */
    public <T> T call(Supplier<T> calls) {
        enter();
        try {
            return calls.get();
        } finally {
            leave();
        }
    }

    /** One round of a wait with the GPU current: spins, or else leaves the GPU, consults the deadline and rests. */
    public void rest(Backoff backoff, Deadline deadline) {
        if (backoff.spin()) {
            return;
        }
        leave();
        try {
            deadline.check();
            backoff.rest();
        } finally {
            enter();
        }
    }

    /** It fails only when CUDA as a whole has, which the call that follows reports. */
    private void exchangeCaptureMode() {
        cudaThreadExchangeStreamCaptureMode(captureMode);
    }

    private static void check(int status, String function) {
        if (status != 0) {
            throw new JcclException(function + " failed with CUDA driver error " + status);
        }
    }
}
