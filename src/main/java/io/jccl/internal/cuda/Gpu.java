package io.jccl.internal.cuda;

import static org.bytedeco.cuda.global.cudart.cuDeviceGet;
import static org.bytedeco.cuda.global.cudart.cuDeviceGetName;
import static org.bytedeco.cuda.global.cudart.cudaMemGetInfo;

import io.jccl.JcclException;
import io.jccl.internal.os.Backoff;
import io.jccl.internal.os.Host;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.bytedeco.cuda.cudart.CUctx_st;
import org.bytedeco.javacpp.SizeTPointer;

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

    /** The model, such as {@code NVIDIA H100 80GB HBM3}. */
    public String name() {
        int[] device = new int[1];
        ContextSwitch.check(cuDeviceGet(device, ordinal), "cuDeviceGet");
        byte[] name = new byte[256];
        ContextSwitch.check(cuDeviceGetName(name, name.length, device[0]), "cuDeviceGetName");
        return new String(name, StandardCharsets.UTF_8).split("\0", 2)[0];
    }

    /** The memory that no process has allocated. */
    public long freeBytes() {
        try (SizeTPointer free = new SizeTPointer(1);
                SizeTPointer total = new SizeTPointer(1)) {
            newContextSwitch().run(() -> Cuda.check(cudaMemGetInfo(free, total), "cudaMemGetInfo"));
            return free.get();
        }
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
