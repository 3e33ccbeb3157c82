package io.jccl.internal.cuda;

import static org.bytedeco.cuda.global.cudart.cudaDeviceCanAccessPeer;
import static org.bytedeco.cuda.global.cudart.cudaDeviceGetMemPool;
import static org.bytedeco.cuda.global.cudart.cudaMemAccessFlagsProtReadWrite;
import static org.bytedeco.cuda.global.cudart.cudaMemLocationTypeDevice;
import static org.bytedeco.cuda.global.cudart.cudaMemPoolSetAccess;

import io.jccl.JcclException;
import io.jccl.internal.os.Backoff;
import io.jccl.internal.os.Host;
import io.jccl.internal.os.Memory;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.bytedeco.cuda.cudart.CUctx_st;
import org.bytedeco.cuda.cudart.CUmemPoolHandle_st;
import org.bytedeco.cuda.cudart.cudaMemAccessDesc;

/** One of the GPUs that this process uses. Any thread may use it. */
public final class Gpu {
    private static final Map<Integer, Gpu> ALL = new ConcurrentHashMap<>();

    /** On a single core, spinning would starve NCCL's proxy thread, which the kernel may be waiting for. */
    private static final int SPINS = Host.allowedCores().cardinality() > 1 ? 2_000 : 0;

    private static final long YIELD_NANOS = 20_000_000;
    private static final int ACCESS_DESCRIPTION_BYTES = 3 * Integer.BYTES;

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

    /** Lets another GPU's kernels use what is allocated from this one's pool, if the hardware connects the two. */
    void sharePoolWith(Gpu peer) {
        int[] connected = new int[1];
        Cuda.check(cudaDeviceCanAccessPeer(connected, peer.ordinal, ordinal), "cudaDeviceCanAccessPeer");
        if (connected[0] == 0) {
            return;
        }
        CUmemPoolHandle_st pool = new CUmemPoolHandle_st();
        Cuda.check(cudaDeviceGetMemPool(pool, ordinal), "cudaDeviceGetMemPool");
        long access = Memory.allocate(ACCESS_DESCRIPTION_BYTES);
        try {
            Memory.view(access, ACCESS_DESCRIPTION_BYTES)
                    .putInt(cudaMemLocationTypeDevice)
                    .putInt(peer.ordinal)
                    .putInt(cudaMemAccessFlagsProtReadWrite);
            Cuda.check(
                    cudaMemPoolSetAccess(pool, new cudaMemAccessDesc(new Address().at(access)), 1),
                    "cudaMemPoolSetAccess");
        } finally {
            Memory.free(access);
        }
    }

    private static synchronized Gpu open(int ordinal) {
        int count = Cuda.busIds().size();
        if (ordinal >= count) {
            throw new IllegalArgumentException("device is cuda:" + ordinal + "; this process sees " + count + " GPUs");
        }
        return ALL.computeIfAbsent(ordinal, Gpu::new);
    }
}
