package io.jccl.internal.cuda;

import io.jccl.JcclException;
import io.jccl.internal.os.Backoff;
import io.jccl.internal.os.Host;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.bytedeco.cuda.cudart.CUctx_st;

/** One of the GPUs that this process uses. Any thread may use it. */
public final class Gpu {
    private static final Map<Integer, Gpu> ALL = new ConcurrentHashMap<>();

    /** On a single core, spinning would starve NCCL's proxy thread, which the kernel may be waiting for. */
    private static final int SPINS = Host.allowedCores().cardinality() > 1 ? 2_000 : 0;

    private static final long YIELD_NANOS = 20_000_000;

    private final int ordinal;
    private final CUctx_st context;

    private Gpu(int ordinal) {
        this.ordinal = ordinal;
        context = ContextSwitch.primaryContext(ordinal);
    }

    /** Creates the GPU's context if need be. */
    public static Gpu of(int ordinal) {
        Gpu gpu = ALL.get(ordinal);
        return gpu != null ? gpu : open(ordinal);
    }

    /** Whether CUDA loads, and sees a GPU. */
    static boolean isAvailable() {
        try {
            return !ALL.isEmpty() || !Cuda.busIds().isEmpty();
        } catch (JcclException e) {
            return false;
        }
    }

    /** The policy for polling a GPU. */
    public static Backoff newBackoff() {
        return new Backoff(SPINS, YIELD_NANOS);
    }

    public int ordinal() {
        return ordinal;
    }

    public ContextSwitch newContextSwitch() {
        return new ContextSwitch(context);
    }

    private static synchronized Gpu open(int ordinal) {
        int count = Cuda.busIds().size();
        if (ordinal >= count) {
            throw new IllegalArgumentException("device is cuda:" + ordinal + "; this process sees " + count + " GPUs");
        }
        return ALL.computeIfAbsent(ordinal, Gpu::new);
    }
}
