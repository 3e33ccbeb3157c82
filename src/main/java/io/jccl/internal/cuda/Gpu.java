package io.jccl.internal.cuda;

import static org.bytedeco.cuda.global.cudart.cudaFree;
import static org.bytedeco.cuda.global.cudart.cudaFreeHost;
import static org.bytedeco.cuda.global.cudart.cudaHostAlloc;
import static org.bytedeco.cuda.global.cudart.cudaHostAllocPortable;
import static org.bytedeco.cuda.global.cudart.cudaMalloc;

import io.jccl.JcclException;
import io.jccl.internal.os.Region;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.bytedeco.cuda.cudart.CUctx_st;
import org.jspecify.annotations.Nullable;

/** One GPU's memory, shared by all of this process's communicators and buffers on it. Any thread may use it. */
public final class Gpu {
    private static final Map<Integer, Gpu> ALL = new HashMap<>();

    private final int ordinal;
    private final CUctx_st context;
    private final ContextSwitch current;
    private final AtomicInteger users = new AtomicInteger();

    /** The device allocations in use, by address. */
    private final Map<Long, Block> inUse = new HashMap<>();

    /** Those whose {@linkplain Frees free is put off}. */
    private final Set<Block> unused = new HashSet<>();

    private final AtomicLong serials = new AtomicLong();
    private final Set<Quarantine> quarantines = ConcurrentHashMap.newKeySet();

    private @Nullable Copier copier;
    private long copierMemory;

    private Gpu(int ordinal) {
        this.ordinal = ordinal;
        context = ContextSwitch.primaryContext(ordinal);
        current = new ContextSwitch(context);
    }

    public static Gpu of(int ordinal) {
        synchronized (ALL) {
            Gpu gpu = ALL.get(ordinal);
            if (gpu == null) {
                int count = Cuda.busIds().size();
                if (ordinal >= count) {
                    throw new IllegalArgumentException(
                            "device is cuda:" + ordinal + "; this process sees " + count + " GPUs");
                }
                gpu = new Gpu(ordinal);
                ALL.put(ordinal, gpu);
            }
            return gpu;
        }
    }

    public int ordinal() {
        return ordinal;
    }

    public ContextSwitch newContextSwitch() {
        return new ContextSwitch(context);
    }

    /** Keeps the stream and pinned memory for copies until {@link #release}. */
    public void retain() {
        users.incrementAndGet();
    }

    public void release() {
        if (users.decrementAndGet() == 0) {
            free(this::dropCopierIfUnused);
        }
    }

    /** Allocates device memory with undefined contents. */
    public synchronized long allocate(long bytes) {
        Address result = new Address();
        try {
            current.run(() -> Cuda.check(cudaMalloc(result, Math.max(1, bytes)), "cudaMalloc"));
        } catch (JcclException e) {
            return reuse(bytes, e);
        }
        return use(result.address(), bytes);
    }

    public synchronized long allocatePinned(long bytes) {
        Address result = new Address();
        current.run(() -> Cuda.check(cudaHostAlloc(result, bytes, cudaHostAllocPortable), "cudaHostAlloc"));
        return result.address();
    }

    public void free(long address) {
        Block block;
        synchronized (this) {
            block = Objects.requireNonNull(inUse.remove(address));
            unused.add(block);
        }
        freeUnused(block);
    }

    /** Waits for nothing, not even this GPU's lock. */
    public Quarantine quarantine() {
        Quarantine quarantine = new Quarantine(this, serials.get());
        quarantines.add(quarantine);
        return quarantine;
    }

    void lift(Quarantine quarantine) {
        List<Block> passedOver;
        synchronized (this) {
            quarantines.remove(quarantine);
            passedOver = unused.stream().filter(quarantine::covers).toList();
        }
        passedOver.forEach(this::freeUnused);
    }

    public void freePinned(long address) {
        free(() -> freePinnedNow(address));
    }

    public void zero(long address, long bytes) {
        retain();
        try {
            synchronized (this) {
                Copier ready = copier();
                current.run(() -> ready.zero(address, bytes));
            }
        } finally {
            release();
        }
    }

    /** Copies from the host to this GPU, and waits for the end. */
    public void upload(Region source, long target) {
        copy(source, 0, target, Region.NONE, source.bytes());
    }

    /** Copies from this GPU to the host, and waits for the end. */
    public void download(long source, Region target) {
        copy(Region.NONE, source, 0, target, target.bytes());
    }

    /** Copies to this GPU from any, and waits for the end. */
    public void copyWithin(long source, long target, long bytes) {
        copy(Region.NONE, source, target, Region.NONE, bytes);
    }

    /** A program that always has a call in flight never gets to free, so a full GPU falls back on what it has let go. */
    private long reuse(long bytes, JcclException refusal) {
        Block block = unused.stream()
                .filter(each -> each.bytes() >= bytes && !isQuarantined(each))
                .min(Comparator.comparingLong(Block::bytes))
                .orElseThrow(() -> full(bytes, refusal));
        unused.remove(block);
        return use(block.address(), block.bytes());
    }

    private long use(long address, long bytes) {
        inUse.put(address, new Block(address, bytes, serials.incrementAndGet()));
        return address;
    }

    private void freeUnused(Block block) {
        free(() -> {
            if (!isQuarantined(block) && unused.remove(block)) {
                Cuda.check(cudaFree(new Address().at(block.address())), "cudaFree");
            }
        });
    }

    private boolean isQuarantined(Block block) {
        return quarantines.stream().anyMatch(quarantine -> quarantine.covers(block));
    }

    private JcclException full(long bytes, JcclException refusal) {
        return new JcclException(
                "cannot allocate " + bytes + " bytes on cuda:" + ordinal + ": " + refusal.getMessage()
                        + closedBuffers(false, "will be freed once no call is in flight")
                        + closedBuffers(true, "are kept for a failed call that NCCL has not stopped"),
                refusal);
    }

    private String closedBuffers(boolean quarantined, String fate) {
        long bytes = unused.stream()
                .filter(block -> isQuarantined(block) == quarantined)
                .mapToLong(Block::bytes)
                .sum();
        return bytes == 0 ? "" : "; " + bytes + " bytes of closed buffers " + fate;
    }

    /** Blocking calls come this way and must not allocate, which rules out passing a lambda. */
    private void copy(Region hostSource, long source, long target, Region hostTarget, long bytes) {
        retain();
        try {
            synchronized (this) {
                Copier ready = copier();
                current.enter();
                try {
                    if (hostSource.isPresent()) {
                        ready.upload(hostSource, target);
                    } else if (hostTarget.isPresent()) {
                        ready.download(source, hostTarget);
                    } else {
                        ready.copy(source, target, bytes);
                    }
                } finally {
                    current.leave();
                }
            }
        } finally {
            release();
        }
    }

    private Copier copier() {
        if (copier == null) {
            if (copierMemory == 0) {
                copierMemory = allocatePinned(2L * Copier.CHUNK_BYTES);
            }
            current.enter();
            try {
                copier = new Copier(copierMemory);
            } finally {
                current.leave();
            }
        }
        return copier;
    }

    private void dropCopierIfUnused() {
        if (users.get() == 0 && copier != null) {
            copier.destroy();
            copier = null;
            freePinnedNow(copierMemory);
            copierMemory = 0;
        }
    }

    private static void freePinnedNow(long address) {
        Cuda.check(cudaFreeHost(new Address().at(address)), "cudaFreeHost");
    }

    private void free(Runnable free) {
        Frees.request(() -> {
            synchronized (this) {
                current.run(free);
            }
        });
    }
}
