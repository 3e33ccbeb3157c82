package io.jccl.internal.host.shm;

import io.jccl.JcclException;
import io.jccl.internal.os.Host;
import io.jccl.internal.os.Linux;
import io.jccl.internal.os.Memory;
import io.jccl.internal.os.Region;
import io.jccl.internal.spi.Allocation;
import java.lang.ref.PhantomReference;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * This process's allocated host buffers: ranges of one sparse shared file, which neighbours read and write in place.
 *
 * <p>The file stays mapped for the life of the process, so a stale view can never fault. Freeing returns a range's
 * pages at once, but the range is reused only when no view of it is reachable.
 */
public final class Arena {
    private static final long HUGE_PAGE_BYTES = 2 << 20;

    /** Reading what is available takes longer than allocating less than this. */
    private static final long UNCHECKED_BYTES = 8 << 20;

    private static @Nullable Arena instance;

    private final SharedFile file;
    private final long base;
    private final long capacity;
    private final int pageBytes = Linux.pageBytes();
    private final FreeRanges free;
    private final TreeMap<Long, Block> live = new TreeMap<>();
    private final List<Block> awaitingViews = new ArrayList<>();
    private int nextSweep = 16;
    private long unchecked;

    private Arena(SharedFile file, long base, long capacity) {
        this.file = file;
        this.base = base;
        this.capacity = capacity;
        free = new FreeRanges(capacity);
    }

    public static synchronized Arena get() {
        // Twice the memory leaves room for fragments and stale views. Limits on addresses or file size may allow less.
        for (long bytes = Long.highestOneBit(Host.totalMemoryBytes()) * 4; instance == null; bytes /= 2) {
            try {
                instance = create(bytes);
            } catch (JcclException e) {
                if (bytes <= PeerArenas.FIRST_WINDOW_BYTES) {
                    throw e;
                }
            }
        }
        return instance;
    }

    public SharedFile file() {
        return file;
    }

    long base() {
        return base;
    }

    /** Whether neighbours can reach a region in place. */
    boolean contains(Region region) {
        return region.array() == null
                && region.address() >= base
                && region.address() + region.bytes() <= base + capacity;
    }

    public synchronized Allocation allocate(long bytes) {
        unchecked += Math.min(bytes, UNCHECKED_BYTES);
        if (unchecked >= UNCHECKED_BYTES) {
            long available = Host.availableMemoryBytes();
            if (bytes > available) {
                throw new JcclException("cannot allocate " + bytes + " bytes on the host: only " + available
                        + " bytes of memory are available to this process");
            }
            unchecked = 0;
        }
        long alignment = bytes >= HUGE_PAGE_BYTES ? HUGE_PAGE_BYTES : pageBytes;
        long length = (Math.max(1, bytes) + pageBytes - 1) & -pageBytes;
        Block block = new Block(reserve(length, alignment), length, bytes);
        live.put(block.offset, block);
        int status = Linux.commit(file.fd(), block.offset, length);
        if (status < 0) {
            block.free();
            Linux.check(status, "allocate " + bytes + " bytes on the host");
        }
        if (alignment == HUGE_PAGE_BYTES) {
            Linux.preferHugePages(base + block.offset, length & -HUGE_PAGE_BYTES);
        }
        return block;
    }

    /** Bars the buffer around a region from reuse: after a failed call, a stalled neighbour may yet write to it. */
    public synchronized void quarantine(Region region) {
        Map.Entry<Long, Block> entry = contains(region) ? live.floorEntry(region.address() - base) : null;
        if (entry != null) {
            entry.getValue().quarantined = true;
        }
    }

    private static Arena create(long bytes) {
        SharedFile file = SharedFile.create("arena", bytes);
        long base = Linux.map(file.fd(), bytes);
        if (base < 0) {
            Linux.close(file.fd());
        }
        return new Arena(file, Linux.check(base, "map " + bytes + " bytes of shared memory"), bytes);
    }

    private long reserve(long length, long alignment) {
        if (awaitingViews.size() >= nextSweep) {
            sweep();
        }
        long offset = free.take(length, alignment);
        if (offset < 0 && !awaitingViews.isEmpty()) {
            // As with direct buffers, a quiet heap may not have been collected since the views were dropped.
            System.gc();
            sweep();
            offset = free.take(length, alignment);
        }
        if (offset < 0) {
            throw new JcclException(
                    "cannot allocate " + length + " bytes on the host: no free range that long is left of " + capacity
                            + "; a closed buffer keeps its range while a view from asByteBuffer() is reachable");
        }
        return offset;
    }

    private void sweep() {
        awaitingViews.removeIf(block -> {
            if (block.hasViews()) {
                return false;
            }
            // A stale view may have written to it.
            block.returnPages();
            free.give(block.offset, block.length);
            return true;
        });
        nextSweep = Math.max(16, 2 * awaitingViews.size());
    }

    private final class Block implements Allocation {
        final long offset;
        final long length;
        final Region region;
        final List<Reference<ByteBuffer>> views = new ArrayList<>();

        @Nullable
        ByteBuffer whole;

        boolean quarantined;

        Block(long offset, long length, long bytes) {
            this.offset = offset;
            this.length = length;
            region = Region.ofNative(base + offset, bytes);
        }

        @Override
        public Region region() {
            return region;
        }

        /** Whatever is derived from a direct buffer keeps it reachable, so only these roots need watching. */
        @Override
        public ByteBuffer view(long address, int bytes) {
            synchronized (Arena.this) {
                if (region.bytes() > Integer.MAX_VALUE) {
                    hasViews();
                    return watch(Memory.view(address, bytes));
                }
                if (whole == null) {
                    whole = watch(Memory.view(region.address(), (int) region.bytes()));
                }
                return whole.slice((int) (address - region.address()), bytes).order(whole.order());
            }
        }

        @Override
        public void free() {
            synchronized (Arena.this) {
                live.remove(offset);
                whole = null;
                returnPages();
                if (quarantined) {
                    return;
                }
                if (hasViews()) {
                    awaitingViews.add(this);
                } else {
                    free.give(offset, length);
                }
            }
        }

        void returnPages() {
            Linux.check(Linux.punchHole(file.fd(), offset, length), "free " + length + " bytes of shared memory");
        }

        boolean hasViews() {
            views.removeIf(view -> view.refersTo(null));
            return !views.isEmpty();
        }

        private ByteBuffer watch(ByteBuffer view) {
            views.add(new PhantomReference<>(view, null));
            return view;
        }
    }
}
