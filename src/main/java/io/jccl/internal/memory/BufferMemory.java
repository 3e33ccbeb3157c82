package io.jccl.internal.memory;

import io.jccl.internal.os.Region;
import io.jccl.internal.spi.Allocation;
import java.lang.ref.Reference;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** What a buffer and its slices share: the memory's lifetime, and the asynchronous work that is using it. */
public final class BufferMemory {
    private static final int CLOSED = 1;
    private static final int USE = 2;

    private record Use(PendingWork work, Region region) {}

    final @Nullable Allocation allocation;

    private final @Nullable Object lender;
    private final Set<BufferMemory> siblings;
    private final AtomicInteger state = new AtomicInteger();
    private final Queue<Use> uses = new ArrayDeque<>(0);
    private volatile boolean everAsynchronous;
    private volatile boolean exposed;

    private BufferMemory(@Nullable Allocation allocation, @Nullable Object lender, Set<BufferMemory> siblings) {
        this.allocation = allocation;
        this.lender = lender;
        this.siblings = siblings;
    }

    /** Owns memory, and stays in its communicator's set until it is closed. */
    public static BufferMemory of(Allocation allocation, Set<BufferMemory> siblings) {
        BufferMemory ownership = new BufferMemory(allocation, null, siblings);
        siblings.add(ownership);
        return ownership;
    }

    /** Owns nothing, but keeps the object whose collection would free the memory. */
    static BufferMemory borrowing(@Nullable Object lender) {
        return new BufferMemory(null, lender, Set.of());
    }

    @Nullable
    Object lender() {
        return lender;
    }

    /** Notes that the program knows the memory's address, and so may queue GPU work on it. */
    void expose() {
        exposed = true;
        if (allocation != null) {
            allocation.expose();
        }
    }

    public boolean isExposed() {
        return exposed;
    }

    boolean isClosed() {
        return (state.get() & CLOSED) != 0;
    }

    /** Keeps the memory until {@link #release}. Returns false if it is too late. */
    boolean retain() {
        if (allocation == null) {
            return true;
        }
        for (int seen = state.get(); (seen & CLOSED) == 0; seen = state.get()) {
            if (state.compareAndSet(seen, seen + USE)) {
                return true;
            }
        }
        return false;
    }

    public void release() {
        try {
            if (allocation != null && state.addAndGet(-USE) == CLOSED) {
                allocation.free();
            }
        } finally {
            Reference.reachabilityFence(lender);
        }
    }

    /** Frees owned memory now, or when its last use ends. */
    public void close() {
        if (allocation != null && retain()) {
            state.updateAndGet(seen -> seen | CLOSED);
            siblings.remove(this);
            release();
        }
    }

    public synchronized void usedBy(PendingWork work, Region region) {
        while (!uses.isEmpty() && uses.element().work().isSettled()) {
            uses.remove();
        }
        uses.add(new Use(work, region));
        everAsynchronous = true;
    }

    /** Waits for the work that uses part of the memory, and throws if that has failed unnoticed. */
    void awaitUses(Region region) {
        if (!everAsynchronous) {
            return;
        }
        List<Use> earlier;
        synchronized (this) {
            uses.removeIf(use -> use.work().isSettled());
            earlier = List.copyOf(uses);
        }
        for (Use use : earlier) {
            if (use.region().overlaps(region)) {
                use.work().join();
            }
        }
    }
}
