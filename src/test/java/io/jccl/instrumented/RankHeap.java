package io.jccl.instrumented;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;

/** The heap of one rank. It is that rank's thread group, because every thread that JCCL starts for it inherits that. */
final class RankHeap extends ThreadGroup {
    /** Long enough for the watchdog and the control link to run into it too. */
    private static final long FULL_NANOS = 70_000_000;

    /** A thread that polls makes the same allocation without end. */
    private static final int MAX_REPEATS = 6;

    /** The nth time that a thread allocates at one place in the code. */
    record Allocation(String thread, String site, int nth) {}

    final List<Throwable> uncaught = new CopyOnWriteArrayList<>();

    private final Allocation failing;
    private final boolean staysFull;
    private final Map<String, Integer> counts = new HashMap<>();
    private final List<Allocation> seen = new ArrayList<>();
    private boolean watching;
    private OutOfMemoryError first;
    private long filledNanos;

    /** Takes the allocation that fails, or null, and whether all others then do for a while. */
    RankHeap(Allocation failing, boolean staysFull) {
        super("rank");
        this.failing = failing;
        this.staysFull = staysFull;
    }

    synchronized void watch(boolean wanted) {
        watching = wanted;
    }

    synchronized List<Allocation> seen(String sitePattern) {
        return seen.stream()
                .filter(allocation -> allocation.site().matches(sitePattern))
                .toList();
    }

    /** The first error that it threw, or null. */
    synchronized OutOfMemoryError firstError() {
        return first;
    }

    synchronized boolean isFull() {
        return staysFull && first != null && System.nanoTime() - filledNanos < FULL_NANOS;
    }

    synchronized void allocate(String site) {
        if (isFull() && !isInitializingAClass()) {
            throw new OutOfMemoryError("injected again at " + site);
        }
        if (!watching || first != null) {
            return;
        }
        String thread = Thread.currentThread().getName();
        Allocation allocation = new Allocation(thread, site, counts.merge(thread + site, 1, Integer::sum));
        if (allocation.equals(failing) && !isInitializingAClass()) {
            first = new OutOfMemoryError("injected at " + site);
            filledNanos = System.nanoTime();
            throw first;
        }
        if (allocation.nth() <= MAX_REPEATS) {
            seen.add(allocation);
        }
    }

    @Override
    public void uncaughtException(Thread thread, Throwable error) {
        uncaught.add(new AssertionError(thread.getName() + " was ended by " + error, error));
    }

    /** A failure there would leave the class unusable in every later trial. */
    private static boolean isInitializingAClass() {
        return StackWalker.getInstance()
                .walk(frames -> frames.anyMatch(frame -> frame.getMethodName().equals("<clinit>")));
    }
}
