package io.jccl.internal.nccl;

import io.jccl.internal.cuda.Gpu;
import io.jccl.internal.os.Region;
import io.jccl.internal.spi.Call;
import java.util.Arrays;

/**
 * Stands in for a call's host buffers with memory that NCCL can use. Small ones go to pinned memory, which kernels
 * reach directly. Large ones go to the GPU whole: a call cannot be cut into chunks, because another rank may have
 * passed a GPU buffer and be making it in one piece.
 *
 * <p>An abort may {@link #free} it on another thread at any moment. A copy in progress ends first, and later ones throw.
 */
final class Staging {
    private static final int PINNED_BYTES = 64 << 10;
    private static final long KEPT_DEVICE_BYTES = 256 << 20;
    private static final int ALIGNMENT = 256;

    private final Gpu gpu;
    private final Region pinned;
    private Region device = Region.NONE;
    private Region area;

    /** Each call's send and recv address, in pairs. */
    private long[] addresses = new long[2];

    private int callCount;
    private boolean freed;

    Staging(Gpu gpu) {
        this.gpu = gpu;
        pinned = Region.ofNative(gpu.allocatePinned(PINNED_BYTES), PINNED_BYTES);
        area = pinned;
    }

    static boolean isNeeded(Call[] calls) {
        return stagedBytes(calls) > 0;
    }

    /** Decides every buffer's address, and copies in the host buffers that the calls read. */
    void begin(Call[] calls) {
        if (addresses.length < 2 * calls.length) {
            addresses = new long[2 * calls.length];
        }
        callCount = calls.length;
        long needed = stagedBytes(calls);
        if (needed > PINNED_BYTES && needed > device.bytes()) {
            grow(needed);
        }
        area = needed > PINNED_BYTES ? device : pinned;
        long next = area.address();
        for (int i = 0; i < calls.length; i++) {
            Call call = calls[i];
            addresses[2 * i] = standIn(call.send, next);
            if (isStaged(call.send)) {
                copyIn(call.send, next);
                next += sharesStandIn(call) ? 0 : room(call.send);
            }
            addresses[2 * i + 1] = standIn(call.recv, next);
            next += room(call.recv);
        }
    }

    long sendAddress(int call) {
        return addresses[2 * call];
    }

    long recvAddress(int call) {
        return addresses[2 * call + 1];
    }

    /** Every address that the latest calls were given. */
    long[] addresses() {
        return Arrays.copyOf(addresses, 2 * callCount);
    }

    /** Copies out the host buffers that the finished calls wrote. */
    void finish(Call[] calls) {
        for (int i = 0; i < calls.length; i++) {
            if (isStaged(calls[i].recv)) {
                copyOut(recvAddress(i), calls[i].recv);
            }
        }
        if (device.bytes() > KEPT_DEVICE_BYTES) {
            freeDevice();
        }
    }

    synchronized void free() {
        freed = true;
        freeDevice();
        gpu.freePinned(pinned.address());
    }

    private synchronized void grow(long bytes) {
        requireNotFreed();
        freeDevice();
        device = new Region(null, gpu.allocate(bytes), bytes, true);
    }

    private synchronized void copyIn(Region source, long address) {
        requireNotFreed();
        if (area.onGpu()) {
            gpu.upload(source, address);
        } else {
            source.read(0, address, source.bytes());
        }
    }

    private synchronized void copyOut(long address, Region target) {
        requireNotFreed();
        if (area.onGpu()) {
            gpu.download(address, target);
        } else {
            target.write(0, address, target.bytes());
        }
    }

    /** An empty buffer has no address worth passing, but NCCL may be set to check every pointer. */
    private long standIn(Region region, long next) {
        return isStaged(region) ? next : region.bytes() > 0 ? region.address() : pinned.address();
    }

    private void requireNotFreed() {
        if (freed) {
            throw NcclComm.aborted();
        }
    }

    private synchronized void freeDevice() {
        if (device.isPresent()) {
            gpu.free(device.address());
            device = Region.NONE;
        }
    }

    private static long stagedBytes(Call[] calls) {
        long bytes = 0;
        for (Call call : calls) {
            bytes += room(call.recv) + (sharesStandIn(call) ? 0 : room(call.send));
        }
        return bytes;
    }

    private static boolean sharesStandIn(Call call) {
        return call.send.bytes() == call.recv.bytes() && call.send.startsAt(call.recv, 0);
    }

    private static boolean isStaged(Region region) {
        return !region.onGpu() && region.bytes() > 0;
    }

    private static long room(Region region) {
        return isStaged(region) ? (region.bytes() + ALIGNMENT - 1) & -ALIGNMENT : 0;
    }
}
