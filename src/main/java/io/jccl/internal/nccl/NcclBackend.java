package io.jccl.internal.nccl;

import io.jccl.BackendKind;
import io.jccl.Device;
import io.jccl.JcclException;
import io.jccl.internal.cuda.ContextSwitch;
import io.jccl.internal.cuda.Event;
import io.jccl.internal.cuda.Frees;
import io.jccl.internal.cuda.Gpu;
import io.jccl.internal.cuda.Quarantine;
import io.jccl.internal.cuda.Stream;
import io.jccl.internal.os.Backoff;
import io.jccl.internal.os.Daemon;
import io.jccl.internal.os.Log;
import io.jccl.internal.os.Region;
import io.jccl.internal.spi.Agreement;
import io.jccl.internal.spi.Allocation;
import io.jccl.internal.spi.Backend;
import io.jccl.internal.spi.Call;
import io.jccl.internal.spi.Deadline;
import io.jccl.internal.spi.Helper;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.OptionalLong;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Runs calls on one NCCL communicator.
 *
 * <p>Everything goes on the communicator's own stream, which keeps calls in order; events tie it to a program's stream.
 * NCCL calls that can wait for a peer run on a helper thread, and all others on the caller's. Whoever is inside NCCL
 * holds {@link #inside}. An abort needs that too, so a communicator with a thread stuck in it is {@linkplain Abandonment
 * abandoned} instead.
 */
public final class NcclBackend implements Backend {
    private static final int SPINS = 2_000;
    private static final long YIELD_NANOS = 20_000_000;
    private static final long ABORT_WAIT_NANOS = 1_000_000_000L;
    private static final long CLOSE_WAIT_NANOS = 3_000_000_000L;

    private final Gpu gpu;
    private final Device device;
    private final NcclComm comm;
    private final int rank;
    private final ContextSwitch context;
    private final Staging staging;
    private final long barrierSlots;
    private final Enqueuer enqueuer;
    private final Backoff backoff = new Backoff(SPINS, YIELD_NANOS);
    private final ReentrantLock inside = new ReentrantLock();
    private final List<Event> events = new ArrayList<>();
    private final Queue<Event> idleEvents = new ArrayDeque<>();
    private final Set<NcclBackend> children = ConcurrentHashMap.newKeySet();

    /** How many threads wait for {@link #inside}. One that only polls makes way for them. */
    private final AtomicInteger waiting = new AtomicInteger();

    private volatile boolean ended;
    private volatile boolean aborted;
    private @Nullable Daemon ending;
    private long endedNanos;

    private NcclBackend(Gpu gpu, NcclComm comm, int rank, int size) {
        this.gpu = gpu;
        this.comm = comm;
        this.rank = rank;
        device = Device.cuda(gpu.ordinal());
        context = gpu.newContextSwitch();
        staging = new Staging(gpu);
        barrierSlots = gpu.allocate(Enqueuer.MAX_BARRIER_ROOTS);
        enqueuer = new Enqueuer(comm, context, staging, rank, size, barrierSlots);
        gpu.retain();
    }

    /** Binds a GPU and joins the communicator that the ID stands for. */
    public static Backend join(int ordinal, byte[] uniqueId, int rank, int size, Deadline deadline) {
        return Helper.call("nccl-init", deadline, () -> {
            Gpu gpu = Gpu.of(ordinal);
            // This thread ends with the call, so it has nothing to put back.
            gpu.newContextSwitch().enter();
            return new NcclBackend(gpu, NcclComm.join(uniqueId, rank, size, deadline), rank, size);
        });
    }

    @Override
    public BackendKind kind() {
        return BackendKind.NCCL;
    }

    @Override
    public Device device() {
        return device;
    }

    @Override
    public Allocation allocate(long bytes) {
        Allocation memory = new GpuMemory(gpu, new Region(null, gpu.allocate(bytes), bytes, true));
        try {
            gpu.zero(memory.region().address(), bytes);
        } catch (JcclException e) {
            memory.free();
            throw e;
        }
        return memory;
    }

    @Override
    public void run(Call[] calls, Deadline deadline) {
        staging.begin(calls);
        // Another thread may close a buffer meanwhile, as the program's does while asynchronous work runs here.
        Frees.hold();
        try {
            boolean done = enqueuer.connects(calls)
                    ? onHelper(deadline, () -> launchAndPoll(calls, deadline))
                    : launchAndPoll(calls, deadline);
            if (!done) {
                await(null, deadline);
            }
        } catch (RuntimeException e) {
            abort();
            throw e;
        } finally {
            Frees.endHold();
        }
        staging.finish(calls);
    }

    @Override
    public boolean enqueuesAtOnce(Call[] calls) {
        return !Staging.isNeeded(calls) && !enqueuer.connects(calls);
    }

    @Override
    public void checkStream(long stream) {
        gpu.newContextSwitch().run(() -> {
            String name = "async: cudaStream is 0x" + Long.toHexString(stream);
            boolean capturing;
            try {
                Stream programs = Stream.borrow(stream);
                capturing = programs.isCapturing();
                if (!capturing) {
                    programs.requireOfCurrentGpu();
                }
            } catch (JcclException e) {
                throw new IllegalArgumentException(
                        name + "; it must be a stream of " + device + ": " + e.getMessage(), e);
            }
            if (capturing) {
                throw new IllegalStateException(name + ", which is capturing a graph; JCCL's calls cannot be captured");
            }
        });
    }

    @Override
    public Enqueued enqueue(Call[] calls, OptionalLong stream, Deadline deadline) {
        staging.begin(calls);
        Frees.hold();
        Event end;
        try {
            end = launchBetween(calls, stream.isPresent() ? Stream.borrow(stream.getAsLong()) : null, deadline);
        } catch (RuntimeException e) {
            abort();
            Frees.endHold();
            throw e;
        }
        return new Enqueued() {
            @Override
            public void await(Deadline awaitDeadline) {
                try {
                    NcclBackend.this.await(end, awaitDeadline);
                } catch (RuntimeException e) {
                    abort();
                    throw e;
                } finally {
                    Frees.endHold();
                }
            }

            @Override
            public void discard() {
                Frees.endHold();
            }
        };
    }

    @Override
    public @Nullable Backend split(int[] members, Agreement agreement, Deadline deadline) {
        int color = members.length == 0 ? -1 : members[0];
        int newRank = Arrays.stream(members).boxed().toList().indexOf(rank);
        List<NcclBackend> child = onHelper(
                deadline,
                () -> inContext(deadline, () -> {
                    NcclComm split = comm.split(color, Math.max(0, newRank), deadline);
                    return split == null ? List.of() : List.of(new NcclBackend(gpu, split, newRank, members.length));
                }));
        children.removeIf(NcclBackend::isDrained);
        children.addAll(child);
        return child.isEmpty() ? null : child.get(0);
    }

    @Override
    public void abort() {
        end(true, ABORT_WAIT_NANOS);
    }

    @Override
    public void close(long timeoutNanos) {
        // NCCL's destroy may wait for the other ranks' destroy. If it does, it finishes in the background.
        end(false, Math.min(timeoutNanos, CLOSE_WAIT_NANOS));
    }

    /** A small send is complete once NCCL's proxy thread has it, and only destroying waits for that thread. */
    @Override
    public void drain(long nanos) {
        long start = System.nanoTime();
        for (NcclBackend child : children) {
            child.drain(nanos - (System.nanoTime() - start));
        }
        if (!aborted) {
            end(false, nanos - (System.nanoTime() - start));
        }
    }

    @Override
    public synchronized boolean isDrained() {
        return (aborted || (ending != null && !ending.isAlive()))
                && children.stream().allMatch(NcclBackend::isDrained);
    }

    /** A call that is complete at once, as with one rank, needs no second visit to the GPU's context. */
    private boolean launchAndPoll(Call[] calls, Deadline deadline) {
        enter(deadline);
        try {
            enqueuer.launch(calls, deadline);
            return isComplete(null, deadline);
        } finally {
            leave();
        }
    }

    /** Only the caller's thread touches the program's stream, because the per-thread stream's handle differs by thread. */
    private Event launchBetween(Call[] calls, @Nullable Stream programs, Deadline deadline) {
        Event event = inContext(deadline, () -> follow(programs));
        Supplier<Event> launch = () -> inContext(deadline, () -> {
            enqueuer.launch(calls, deadline);
            event.record(comm.stream());
            return event;
        });
        Event end = enqueuer.connects(calls) ? onHelper(deadline, launch) : launch.get();
        return programs == null
                ? end
                : inContext(deadline, () -> {
                    programs.waitFor(end);
                    return end;
                });
    }

    /** Takes an idle event, and with it holds back the communicator's stream for the program's, if there is one. */
    private Event follow(@Nullable Stream programs) {
        Event event = idleEvents.poll();
        if (event == null) {
            event = new Event();
            events.add(event);
        }
        if (programs != null) {
            event.record(programs);
            comm.stream().waitFor(event);
        }
        return event;
    }

    /** Polls the event, or with none the whole stream, together with NCCL's asynchronous error and the deadline. */
    private void await(@Nullable Event event, Deadline deadline) {
        backoff.reset();
        while (true) {
            enter(deadline);
            try {
                do {
                    if (isComplete(event, deadline)) {
                        if (event != null) {
                            idleEvents.add(event);
                        }
                        return;
                    }
                } while (waiting.get() == 0 && !ended && backoff.spin());
            } finally {
                leave();
            }
            deadline.check();
            backoff.rest();
        }
    }

    /** The error is read after the stream, because a kernel that gave up leaves its stream reporting success. */
    private boolean isComplete(@Nullable Event event, Deadline deadline) {
        boolean complete = event == null ? comm.stream().isIdle() : event.isReached();
        try {
            comm.poll();
        } catch (JcclException e) {
            throw deadline.explain(e);
        }
        return complete;
    }

    private <T> T onHelper(Deadline deadline, Supplier<T> task) {
        return Helper.call("nccl-connect", deadline, task::get);
    }

    private <T> T inContext(Deadline deadline, Supplier<T> calls) {
        enter(deadline);
        try {
            return calls.get();
        } finally {
            leave();
        }
    }

    private void enter(Deadline deadline) {
        if (!inside.tryLock()) {
            awaitTurn(deadline);
        }
        try {
            if (ended) {
                throw deadline.explain(NcclComm.aborted());
            }
            context.enter();
        } catch (RuntimeException e) {
            inside.unlock();
            throw e;
        }
    }

    private void leave() {
        try {
            context.leave();
        } finally {
            inside.unlock();
        }
    }

    /** A poller lets go within a microsecond, so parking at once would cost far more than the wait. */
    private void awaitTurn(Deadline deadline) {
        waiting.incrementAndGet();
        try {
            Backoff turn = new Backoff(SPINS, YIELD_NANOS);
            while (!inside.tryLock()) {
                if (!turn.spin()) {
                    deadline.check();
                    turn.rest();
                }
            }
        } finally {
            waiting.decrementAndGet();
        }
    }

    private void end(boolean abort, long waitNanos) {
        Daemon thread;
        long nanos = waitNanos;
        synchronized (this) {
            thread = ending;
            if (thread == null) {
                ended = true;
                aborted = abort;
                endedNanos = System.nanoTime();
                Quarantine quarantine = abort ? gpu.quarantine() : null;
                thread = Daemon.start(abort ? "nccl-abort" : "nccl-destroy", () -> tearDown(quarantine));
                ending = thread;
            } else if (abort) {
                // The call that another thread's abort ends must not throw while its kernel still writes.
                nanos -= System.nanoTime() - endedNanos;
            }
        }
        thread.awaitEnd(nanos);
    }

    /** An abort has a quarantine. If it hangs or fails, that stays, because a kernel may still be stuck. */
    private void tearDown(@Nullable Quarantine quarantine) {
        if (quarantine == null) {
            inside.lock();
        } else {
            Abandonment.await(inside, gpu, comm.stream(), staging, quarantine);
        }
        try {
            context.run(() -> {
                if (quarantine != null || comm.hasFailed()) {
                    comm.abort();
                } else {
                    destroy();
                }
                events.forEach(Event::destroy);
            });
            staging.free();
            gpu.free(barrierSlots);
            gpu.release();
            if (quarantine != null) {
                quarantine.lift();
            }
        } catch (JcclException e) {
            warnOfLeak(e);
        } finally {
            inside.unlock();
        }
    }

    /** No kernel is running, so a refusal need not keep the process from freeing memory. */
    private void destroy() {
        try {
            comm.destroy();
        } catch (JcclException e) {
            warnOfLeak(e);
        }
    }

    private void warnOfLeak(JcclException error) {
        Log.warning("rank " + rank + " could not release its NCCL communicator: " + error.getMessage());
    }

    private record GpuMemory(Gpu gpu, Region region) implements Allocation {
        @Override
        public void free() {
            gpu.free(region.address());
        }
    }
}
