package io.jccl.internal.nccl;

import io.jccl.BackendKind;
import io.jccl.Device;
import io.jccl.JcclException;
import io.jccl.internal.cuda.ContextSwitch;
import io.jccl.internal.cuda.Event;
import io.jccl.internal.cuda.Events;
import io.jccl.internal.cuda.Gpu;
import io.jccl.internal.cuda.GpuResources;
import io.jccl.internal.cuda.Stream;
import io.jccl.internal.os.Backoff;
import io.jccl.internal.os.Daemon;
import io.jccl.internal.spi.Agreement;
import io.jccl.internal.spi.Allocation;
import io.jccl.internal.spi.Backend;
import io.jccl.internal.spi.BlockingCallRunner;
import io.jccl.internal.spi.Call;
import io.jccl.internal.spi.Deadline;
import io.jccl.internal.spi.GpuBackend;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Runs calls on one NCCL communicator.
 *
 * <p>Everything goes on the communicator's own stream, which keeps calls in order; events tie it to the program's streams.
 * NCCL calls that can wait for a peer run on a helper thread, so that the caller keeps its deadline.
 */
public final class NcclBackend implements GpuBackend {
    private static final long CLOSE_POLL_NANOS = 1_000_000;

    /** The launches, on all of this process's communicators, whose kernels may be waiting for other ranks. */
    private static final AtomicInteger ALL_IN_FLIGHT = new AtomicInteger();

    private final GpuResources gpu;
    private final Device device;
    private final NcclComm comm;
    private final int rank;
    private final AtomicLong timeout;
    private final CommLock lock;
    private final ContextSwitch issuerContext;
    private final Allocation barrierSlots;
    private final Staging staging;
    private final Enqueuer enqueuer;
    private final Connections connections;
    private final Events events;
    private final Teardown teardown;
    private final Backoff backoff = Gpu.newBackoff();
    private final AtomicInteger inFlight = new AtomicInteger();

    /** Those that have not been released, newest first, which is the order in which every rank closes them. */
    private final Map<Long, NcclBackend> children = new ConcurrentSkipListMap<>(Comparator.reverseOrder());

    private long splits;
    private volatile Runnable leaveParent = () -> {};

    private NcclBackend(Gpu on, NcclComm comm, int rank, int size, long timeoutNanos, Allocation barrierSlots) {
        this.comm = comm;
        this.rank = rank;
        timeout = new AtomicLong(timeoutNanos);
        this.barrierSlots = barrierSlots;
        gpu = GpuResources.retain(on);
        gpu.addTimeout(timeout);
        device = Device.cuda(on.ordinal());
        ContextSwitch context = on.newContextSwitch();
        lock = new CommLock(context);
        issuerContext = on.newContextSwitch();
        staging = new Staging(gpu, barrierSlots.region().address());
        enqueuer = new Enqueuer(
                comm, context, staging, rank, size, barrierSlots.region().address());
        connections = new Connections(rank, size, Nccl.connectsLazily());
        events = new Events(on);
        teardown = new Teardown(gpu, comm, lock, rank, this::release);
    }

    /** Binds a GPU and joins the communicator that the ID stands for. The timeout is for copies and allocations. */
    public static NcclBackend join(
            int ordinal, byte[] uniqueId, int rank, int size, long timeoutNanos, Deadline deadline) {
        return BlockingCallRunner.call("nccl-init", deadline, () -> {
            Gpu gpu = Gpu.of(ordinal);
            // This thread ends with the call, so it has nothing to put back.
            gpu.newContextSwitch().enter();
            return build(gpu, rank, size, timeoutNanos, deadline, () -> NcclComm.join(uniqueId, rank, size, deadline));
        });
    }

    /** It allocates first: once the ranks have joined, a faster one's kernel may be waiting for this one. */
    private static NcclBackend build(
            Gpu gpu, int rank, int size, long timeoutNanos, Deadline deadline, Supplier<NcclComm> join) {
        GpuResources resources = GpuResources.retain(gpu);
        try {
            Allocation barrierSlots = resources.allocator().allocate(Enqueuer.MAX_BARRIER_ROOTS, deadline);
            try {
                return new NcclBackend(gpu, join.get(), rank, size, timeoutNanos, barrierSlots);
            } catch (RuntimeException | Error e) {
                barrierSlots.free();
                throw e;
            }
        } finally {
            GpuResources.release();
        }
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
        // An abort on another thread may release this back end's own hold at any moment.
        GpuResources resources = GpuResources.retain(gpu.gpu());
        try {
            return resources.allocator().allocate(bytes, resources.newDeadline("allocate"));
        } finally {
            GpuResources.release();
        }
    }

    @Override
    public void followDefaultStream(Call[] calls) {
        for (Call call : calls) {
            if (call.exposed) {
                call.after = events.markDefaultStream();
                return;
            }
        }
    }

    @Override
    public void run(Call[] calls, Deadline deadline) {
        try {
            // Waiting on the host also covers pinned host buffers, and leaves no
            // kernel behind if the call fails meanwhile.
            Event defaultStream = takePredecessor(calls);
            if (defaultStream != null) {
                await(defaultStream, deadline);
            }
            staging.begin(calls, deadline);
            boolean done = connections.areMissingFor(calls)
                    ? connect(calls, deadline, () -> launchAndPoll(calls, deadline))
                    : launchAndPoll(calls, deadline);
            if (!done) {
                countInFlight(1);
                awaitInFlight(null, deadline);
            }
        } catch (RuntimeException | Error e) {
            giveUp(calls);
            throw e;
        }
        staging.finish(calls, deadline);
    }

    @Override
    public boolean enqueuesAtOnce(Call[] calls) {
        return !Staging.isNeeded(calls) && !connections.areMissingFor(calls);
    }

    @Override
    public void checkStream(String method, long stream) {
        issuerContext.run(() -> {
            String name = method + ": cudaStream is 0x" + Long.toHexString(stream);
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
        try {
            staging.begin(calls, deadline);
            Event end = launchBetween(calls, stream.isPresent() ? Stream.borrow(stream.getAsLong()) : null, deadline);
            Enqueued enqueued = enqueuedUntil(end, calls);
            countInFlight(1);
            return enqueued;
        } catch (RuntimeException | Error e) {
            giveUp(calls);
            throw e;
        }
    }

    private Enqueued enqueuedUntil(Event end, Call[] calls) {
        return new Enqueued() {
            @Override
            public void await(Deadline awaitDeadline) {
                try {
                    awaitInFlight(end, awaitDeadline);
                } catch (RuntimeException | Error e) {
                    giveUp(calls);
                    throw e;
                }
            }

            @Override
            public void discard() {
                countInFlight(-1);
                giveUp(calls);
            }
        };
    }

    @Override
    public void setTimeout(long nanos) {
        timeout.set(nanos);
    }

    @Override
    public String explainStall(Call[] calls) {
        return GroupRules.explainStall(calls, lock.isConnecting());
    }

    @Override
    public @Nullable Backend split(int[] members, Agreement agreement, Deadline deadline) {
        if (members.length == 0) {
            lock.connectOnHelper(deadline, () -> lock.call(deadline, () -> comm.splitHandle(-1, 0, deadline)));
            return null;
        }
        int newRank = Arrays.stream(members).boxed().toList().indexOf(rank);
        Supplier<NcclComm> split = () -> lock.call(deadline, () -> comm.split(members[0], newRank, deadline));
        NcclBackend child = lock.connectOnHelper(
                deadline, () -> build(gpu.gpu(), newRank, members.length, timeout.get(), deadline, split));
        long number = ++splits;
        children.put(number, child);
        child.leaveParent = () -> children.remove(number);
        return child;
    }

    @Override
    public void abort() {
        teardown.start(true);
        if (inFlight.get() > 0) {
            teardown.stopKernels();
        }
    }

    /**
     * NCCL's destroy waits for the machine's other ranks, and then frees memory, which waits for every kernel in the
     * process. Such a kernel may need this thread's next call, so the destroy is then left to finish in the background.
     */
    @Override
    public void close(long waitNanos) {
        Daemon thread = teardown.start(false);
        long start = System.nanoTime();
        while (thread.isAlive() && ALL_IN_FLIGHT.get() == 0 && System.nanoTime() - start < waitNanos) {
            thread.awaitEnd(CLOSE_POLL_NANOS);
        }
    }

    /**
     * At JVM exit, with no call in progress: destroys this communicator and its splits, waiting about that long. A small
     * send is complete once NCCL's proxy thread has it, and only destroying waits for that thread.
     */
    public void drain(long nanos) {
        long start = System.nanoTime();
        for (NcclBackend child : children.values()) {
            child.drain(nanos - (System.nanoTime() - start));
        }
        if (!teardown.isDrained()) {
            teardown.start(false).awaitEnd(nanos - (System.nanoTime() - start));
        }
    }

    /** Whether {@link #drain} would have nothing to do. */
    public boolean isDrained() {
        return teardown.isDrained() && areSplitsDrained();
    }

    private boolean areSplitsDrained() {
        return children.values().stream().allMatch(NcclBackend::isDrained);
    }

    /** A call that is complete at once, as with one rank, needs no second visit to the GPU's context. */
    private boolean launchAndPoll(Call[] calls, Deadline deadline) {
        lock.enter(deadline);
        try {
            enqueuer.launch(calls, deadline);
            return isComplete(null, deadline);
        } finally {
            lock.leave();
        }
    }

    /** Only the caller's thread touches the program's stream, because the per-thread stream's handle differs by thread. */
    private Event launchBetween(Call[] calls, @Nullable Stream programs, Deadline deadline) {
        Event defaultStream = takePredecessor(calls);
        Event event = defaultStream != null ? defaultStream : events.take();
        if (defaultStream != null || programs != null) {
            lock.call(deadline, () -> follow(event, programs));
        }
        Supplier<Event> launch = () -> lock.call(deadline, () -> {
            enqueuer.launch(calls, deadline);
            event.record(comm.stream());
            return event;
        });
        Event end = connections.areMissingFor(calls) ? connect(calls, deadline, launch) : launch.get();
        return programs == null
                ? end
                : lock.call(deadline, () -> {
                    programs.waitFor(end);
                    return end;
                });
    }

    /** Holds back the communicator's stream for the program's, or else for what the event marks. The event is then free. */
    private Event follow(Event event, @Nullable Stream programs) {
        if (programs != null) {
            event.record(programs);
        }
        comm.stream().waitFor(event);
        return event;
    }

    /** The event that {@link #followDefaultStream} left on one of the calls, if any. */
    private static @Nullable Event takePredecessor(Call[] calls) {
        for (Call call : calls) {
            if (call.after instanceof Event event) {
                call.after = null;
                return event;
            }
        }
        return null;
    }

    private <T> T connect(Call[] calls, Deadline deadline, Supplier<T> launch) {
        T result = lock.connectOnHelper(deadline, launch);
        connections.noteLaunched(calls);
        return result;
    }

    private void awaitInFlight(@Nullable Event end, Deadline deadline) {
        try {
            await(end, deadline);
        } finally {
            countInFlight(-1);
        }
    }

    /** Polls the event, or with none the whole stream, together with NCCL's asynchronous error and the deadline. */
    private void await(@Nullable Event event, Deadline deadline) {
        for (backoff.reset(); !spinUntilComplete(event, deadline); backoff.rest()) {
            deadline.check();
        }
        if (event != null) {
            events.giveBack(event);
        }
    }

    /** Returns false when it is time to rest, or to let another thread in. */
    private boolean spinUntilComplete(@Nullable Event event, Deadline deadline) {
        lock.enter(deadline);
        try {
            do {
                if (isComplete(event, deadline)) {
                    return true;
                }
            } while (!lock.isWanted() && backoff.spin());
            return false;
        } finally {
            lock.leave();
        }
    }

    /** Failures are read after the stream, because a kernel that gave up leaves its stream reporting success. */
    private boolean isComplete(@Nullable Event event, Deadline deadline) {
        boolean complete = event == null ? comm.stream().isIdle() : event.isReached();
        lock.requireOpen(deadline);
        try {
            comm.poll();
        } catch (JcclException e) {
            throw deadline.explain(e);
        }
        return complete;
    }

    private void countInFlight(int change) {
        inFlight.addAndGet(change);
        ALL_IN_FLIGHT.addAndGet(change);
    }

    /** The program is about to get the calls' buffers back, so their kernel must stop first. */
    private void giveUp(Call[] calls) {
        try {
            teardown.quarantine(calls);
        } finally {
            teardown.stopKernels();
        }
    }

    private void release() {
        if (areSplitsDrained()) {
            leaveParent.run();
        }
        events.destroy();
        staging.free();
        barrierSlots.free();
        gpu.removeTimeout(timeout);
        GpuResources.release();
    }
}
