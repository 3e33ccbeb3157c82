package io.jccl.internal.cuda;

import io.jccl.JcclException;
import io.jccl.internal.os.Daemon;
import io.jccl.internal.os.Log;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Guards a GPU's memory while a communicator's kernels may outlive their calls, which is until its abort returns. What it
 * covers is neither freed nor reused. At first that is every older allocation, and all frees are {@linkplain Frees held}.
 *
 * <p>Only {@link #lift} can wait for a free, because a free may be waiting for the abort.
 */
public final class Quarantine {
    private final Gpu gpu;
    private final long newestSerial;
    private volatile long @Nullable [] onlyAddresses;

    Quarantine(Gpu gpu, long newestSerial) {
        this.gpu = gpu;
        this.newestSerial = newestSerial;
        Frees.holdLaterOnes();
    }

    /** Covers only the allocations with these addresses in them, and lets the others go until {@link #holdFreesAgain}. */
    public void narrowTo(long[] addresses) {
        onlyAddresses = addresses;
        Daemon.start("gpu-free", () -> {
            try {
                Frees.endHold();
            } catch (JcclException e) {
                Log.warning("could not free the memory of closed buffers: " + e.getMessage());
            }
        });
    }

    public void holdFreesAgain() {
        Frees.holdLaterOnes();
    }

    public void lift() {
        gpu.lift(this);
        Frees.endHold();
    }

    boolean covers(Block block) {
        long[] only = onlyAddresses;
        return only == null
                ? block.serial() <= newestSerial
                : Arrays.stream(only).anyMatch(block::contains);
    }
}
