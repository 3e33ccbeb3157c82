package io.jccl.internal.communicator;

import io.jccl.AsyncCollectives;
import io.jccl.BackendKind;
import io.jccl.Communicator;
import io.jccl.DataType;
import io.jccl.Device;
import io.jccl.DeviceBuffer;
import io.jccl.ReduceOp;
import io.jccl.internal.job.CommunicatorStatus;
import io.jccl.internal.memory.BufferMemory;
import io.jccl.internal.memory.DefaultBuffer;
import io.jccl.internal.spi.Agreement;
import io.jccl.internal.spi.Allocation;
import io.jccl.internal.spi.Backend;
import io.jccl.internal.spi.Kind;
import io.jccl.internal.spi.Misuse;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** The one {@link Communicator}: who its ranks are, what it owns, and how it splits and closes. */
public final class DefaultCommunicator extends BlockingCalls {
    /** A call that is only being issued is over well within this; one that is not is waiting for a peer. */
    private static final long ISSUE_NANOS = 200_000_000;

    private static final long THROW_NANOS = 2_000_000_000L;

    /** How long one close waits for its back ends, all together. Whatever is left then goes on in the background. */
    private static final long CLOSE_WAIT_NANOS = 3_000_000_000L;

    private final CommunicatorStatus health;
    private final Backend backend;
    private final InetAddress master;
    private final int localRank;
    private final int localSize;
    private final AsyncCollectives async;
    private final Set<BufferMemory> buffers = ConcurrentHashMap.newKeySet();

    /** The newest first. NCCL's destroy waits for the other ranks', so all must close them in one order. */
    private final Set<DefaultCommunicator> children = new ConcurrentSkipListSet<>(
            Comparator.comparingLong((DefaultCommunicator child) -> child.splitNumber).reversed());

    /** The number of the parent's call that made it. */
    private final long splitNumber;

    private final @Nullable DefaultCommunicator parent;
    private final Object closing = new Object();
    private boolean leaving;
    private boolean callerStuck;
    private boolean released;

    public DefaultCommunicator(Parts parts, InetAddress master, @Nullable DefaultCommunicator parent, long splitNumber) {
        super(parts);
        this.splitNumber = splitNumber;
        this.master = master;
        this.parent = parent;
        health = parts.health();
        backend = parts.backend();
        async = new AsyncIssuer(parts, OptionalLong.empty());
        int before = 0;
        int all = 0;
        for (int member = 0; member < size(); member++) {
            if (machineOf(member) == machineOf(rank())) {
                before += member < rank() ? 1 : 0;
                all++;
            }
        }
        localRank = before;
        localSize = all;
    }

    /** How the job's ranks found each other, for people. */
    public String launch() {
        return health.job.facts.launch();
    }

    /** For example "rank 3 (node7)", with the rank in the job. */
    public String whoAmI() {
        return health.job.name(health.ranks[rank()]);
    }

    @Override
    public int rank() {
        return health.member;
    }

    @Override
    public int size() {
        return health.ranks.length;
    }

    @Override
    public int localRank() {
        return localRank;
    }

    @Override
    public int localSize() {
        return localSize;
    }

    @Override
    public boolean isMain() {
        return rank() == 0;
    }

    @Override
    public InetAddress masterAddress() {
        return master;
    }

    @Override
    public BackendKind backend() {
        return backend.kind();
    }

    @Override
    public Device device() {
        return backend.device();
    }

    @Override
    public DeviceBuffer allocate(DataType type, long count) {
        long bytes = DefaultBuffer.bytesOf("allocate", type, count);
        guard.requireOpen("allocate");
        health.requireAlive();
        Allocation memory = backend.allocate(bytes);
        BufferMemory ownership = BufferMemory.of(memory, buffers);
        try {
            guard.requireOpen("allocate");
        } catch (IllegalStateException closedMeanwhile) {
            ownership.close();
            throw closedMeanwhile;
        }
        return new DefaultBuffer(memory.region(), type, device(), ownership, false);
    }

    @Override
    public AsyncCollectives async() {
        guard.requireOpen("async");
        return async;
    }

    @Override
    public AsyncCollectives async(long cudaStream) {
        guard.requireOpen("async");
        if (device().isHost()) {
            throw new IllegalStateException(
                    "async: a CUDA stream needs the NCCL back end, and this communicator runs on the host; use async()");
        }
        return new AsyncIssuer(parts, OptionalLong.of(cudaStream));
    }

    @Override
    public @Nullable Communicator split(int color, int key) {
        guard.enter("split");
        try {
            return join(color, membersOf(color, key));
        } finally {
            guard.leave();
        }
    }

    @Override
    public Communicator splitLocal() {
        return Objects.requireNonNull(split(machineOf(rank()), rank()));
    }

    @Override
    public void abort(String reason) {
        Misuse.requireNonNull("abort", "reason", reason, "text for the other ranks");
        if (guard.isOpen()) {
            health.fail("aborted" + health.where() + ": " + reason, null);
            // The program knows of this failure, so close need not report the work that it cuts short.
            health.markReported();
            backend.abort();
        }
    }

    @Override
    public void close() {
        guard.refuseInGroupBody("close");
        // Every goodbye goes out before any wait, because this rank's work may be waiting for a rank that needs one.
        leave();
        release(new AtomicLong(Math.min(CLOSE_WAIT_NANOS, health.job.facts.timeoutNanos())));
    }

    @Override
    public String toString() {
        return "rank " + rank() + " of " + size() + " on " + device();
    }

    private int machineOf(int member) {
        return health.job.facts.machines().get(health.ranks[member]);
    }

    /** The ranks that chose this colour, by key and then by rank. */
    private int[] membersOf(int color, int key) {
        byte[][] choices = byteCalls.allGather(
                ByteBuffer.allocate(2 * Integer.BYTES).putInt(color).putInt(key).array());
        List<Integer> members = new ArrayList<>();
        for (int member = 0; member < size() && color >= 0; member++) {
            if (ByteBuffer.wrap(choices[member]).getInt() == color) {
                members.add(member);
            }
        }
        members.sort(Comparator.comparingInt(
                member -> ByteBuffer.wrap(choices[member]).getInt(Integer.BYTES)));
        return members.stream().mapToInt(member -> member).toArray();
    }

    private @Nullable DefaultCommunicator join(int color, int[] members) {
        Request[] split = {new Request(parts.members()).set(Kind.SPLIT, null, null, ReduceOp.SUM, 0)};
        health.issue(split);
        CommunicatorStatus child = members.length == 0
                ? null
                : health.newChild(
                        childId(split[0].number, color),
                        Arrays.stream(members)
                                .map(member -> health.ranks[member])
                                .toArray(),
                        Arrays.stream(members).boxed().toList().indexOf(rank()));
        Agreement agreement = new Agreement((mine, deadline) -> List.of(byteCalls.allGather(mine)), whoAmI());
        health.issuing.begin(split);
        try {
            // NCCL's split is not known to wait for every rank, and no goodbye may come before its listener.
            barrierInsideCall();
            Backend joined = backend.split(members, agreement, health.issuing);
            if (child == null || joined == null) {
                return null;
            }
            DefaultCommunicator team = new DefaultCommunicator(Parts.of(child, joined), master, this, split[0].number);
            children.add(team);
            return team;
        } catch (RuntimeException | Error e) {
            if (child != null) {
                child.forget();
            }
            throw parts.dispatcher().fail(e);
        } finally {
            health.issuing.end();
        }
    }

    /** Mixes the three so that a clash among one job's communicators is as unlikely as one among random longs. */
    private long childId(long number, int color) {
        long id = health.id;
        for (long part : new long[] {number, color}) {
            id = (id + part + 1) * 0x9e3779b97f4a7c15L;
            id ^= id >>> 29;
        }
        return id;
    }

    /** Refuses further calls here and on the communicators split from this one, and says their goodbyes. */
    private void leave() {
        synchronized (closing) {
            if (!leaving) {
                leaving = true;
                if (!guard.shut(ISSUE_NANOS)) {
                    health.fail("closed the communicator while another of its threads was in a call", null);
                    callerStuck = !guard.shut(THROW_NANOS);
                }
                health.sayGoodbye("closed the communicator");
            }
        }
        children.forEach(DefaultCommunicator::leave);
    }

    /** Takes the time that is left for waiting on back ends. */
    private void release(AtomicLong waitNanos) {
        synchronized (closing) {
            if (released) {
                return;
            }
            released = true;
            Cleanup cleanup = new Cleanup();
            List.copyOf(children).forEach(child -> cleanup.run(() -> child.release(waitNanos)));
            cleanup.run(() -> releaseBackend(cleanup, waitNanos));
            if (parent == null) {
                cleanup.run(health.job::close);
            } else {
                health.forget();
                parent.children.remove(this);
            }
            cleanup.throwIfFailed();
        }
    }

    /**
     * A back end with a thread still inside it is left as it is. The buffers go first, so that whatever must wait for the
     * last user of a GPU does so within the back end's bounded close.
     */
    private void releaseBackend(Cleanup cleanup, AtomicLong waitNanos) {
        boolean idle = parts.dispatcher().stop() && !callerStuck;
        List.copyOf(buffers).forEach(buffer -> cleanup.run(buffer::close));
        if (!health.isAlive()) {
            backend.abort();
        }
        if (idle) {
            long start = System.nanoTime();
            backend.close(waitNanos.get());
            waitNanos.addAndGet(start - System.nanoTime());
        }
        if (parts.dispatcher().hasUnreportedFailure()) {
            throw health.report();
        }
    }
}
