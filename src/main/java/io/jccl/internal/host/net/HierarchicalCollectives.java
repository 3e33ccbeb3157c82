package io.jccl.internal.host.net;

import io.jccl.internal.host.common.Collectives;
import io.jccl.internal.host.common.ReductionKernel;
import io.jccl.internal.host.common.Slices;
import io.jccl.internal.host.common.Topology;
import io.jccl.internal.host.shm.LocalCopies;
import io.jccl.internal.host.shm.LocalReductions;
import io.jccl.internal.host.shm.StepProtocol;
import io.jccl.internal.host.shm.Tuning;
import io.jccl.internal.host.shm.Waiter;
import io.jccl.internal.os.Memory;
import io.jccl.internal.os.Region;
import io.jccl.internal.spi.Call;
import io.jccl.internal.spi.Kind;
import io.jccl.internal.transport.Endpoint;
import org.jspecify.annotations.Nullable;

/**
 * The collectives of a communicator that spans machines, in two levels and a chunk at a time: a machine's ranks bring
 * their data to its leader through shared memory, the leaders run the collective over the transport, and each shares the result.
 * So what crosses the network does not grow with the ranks per machine.
 *
 * <p>Where a buffer has a block per rank, the chunk holds a piece of each block, machine by machine.
 */
public final class HierarchicalCollectives implements Collectives {
    private static final int CHUNK_BYTES_PER_MACHINE = 512 << 10;
    private static final int LONG_EXCHANGE_BYTES = 512 << 10;
    /** A leader keeps three buffers of a chunk's size. */
    private static final int MAX_CHUNK_BYTES = 4 << 20;

    private final Topology topology;
    private final StepProtocol steps;
    private final Waiter waiter;
    private final LocalReductions reductions;
    private final LocalCopies copies;
    private final ReductionKernel.Table table;
    private final @Nullable LeaderCollectives leaders;
    private final long chunkBytes;

    /** The most of each block that fits in a chunk, were every machine as large as the largest. */
    private final long pieceBytes;

    /** How many ranks come before each machine's, when they are taken machine by machine. */
    private final long[] ranksBefore;

    private final long[] bounds;
    private final Region partial;
    private final Region result;

    public HierarchicalCollectives(
            Topology topology,
            StepProtocol steps,
            Tuning tuning,
            Endpoint endpoint,
            Endpoint.Address[] addresses,
            Waiter waiter) {
        this.topology = topology;
        this.steps = steps;
        this.waiter = waiter;
        reductions = new LocalReductions(steps, tuning);
        copies = new LocalCopies(steps, tuning);
        table = new ReductionKernel.Table(topology.size);
        int machines = topology.machines();
        ranksBefore = new long[machines + 1];
        bounds = new long[machines + 1];
        long largest = 0;
        for (int machine = 0; machine < machines; machine++) {
            ranksBefore[machine + 1] = ranksBefore[machine] + topology.ranksOn(machine);
            largest = Math.max(largest, topology.ranksOn(machine));
        }
        long wanted = Math.min(MAX_CHUNK_BYTES, (long) machines * CHUNK_BYTES_PER_MACHINE);
        pieceBytes = Math.max(512, (wanted / (largest * machines)) & -512);
        chunkBytes = pieceBytes * largest * machines;
        partial = Region.ofNative(Memory.allocate(chunkBytes), chunkBytes);
        result = Region.ofNative(Memory.allocate(chunkBytes), chunkBytes);
        leaders = topology.isLeader() ? new LeaderCollectives(topology, endpoint, addresses, waiter, chunkBytes) : null;
    }

    @Override
    public void run(Call call) {
        steps.begin(call);
        if (leaders != null) {
            leaders.begin(call);
        }
        switch (call.kind) {
            case ALL_REDUCE, REDUCE -> reduce(call);
            case REDUCE_SCATTER -> reduceScatter(call);
            case BROADCAST -> broadcast(call);
            case ALL_GATHER -> allGather(call);
            case BARRIER, ALL_TO_ALL, ALL_TO_ALL_V, GATHER, SCATTER -> barrier();
            case SEND, RECV, INIT, SPLIT, MAILBOX -> throw Collectives.notRunnable(call);
        }
    }

    @Override
    public boolean usesTransfers(Call call) {
        return call.kind.isTransfers();
    }

    @Override
    public void free() {
        Memory.free(partial.address());
        Memory.free(result.address());
        if (leaders != null) {
            leaders.free();
        }
    }

    private void barrier() {
        steps.meet();
        if (leaders != null) {
            leaders.compare();
        }
        steps.meet();
    }

    private void reduce(Call call) {
        ReductionKernel first = table.get(call.type, call.op, ReductionKernel.Stage.FIRST);
        ReductionKernel last = table.get(call.type, call.op, ReductionKernel.Stage.LAST);
        int target = call.kind == Kind.REDUCE ? topology.machineOf(call.root) : LeaderCollectives.ALL;
        long done = 0;
        do {
            long count = Math.min(chunkBytes / first.outBytes(), call.count - done);
            long at = done * call.type.bytes();
            reductions.reduce(call.send, at, onLeader(partial), count, first);
            if (leaders != null) {
                leaders.reduce(partial.address(), result.address(), evenSlices(count), last, target);
            }
            if (target == LeaderCollectives.ALL || target == topology.machine) {
                shareResult(call.recv, at, count * call.type.bytes());
            }
            done += count;
        } while (done < call.count);
    }

    private void broadcast(Call call) {
        int rootMachine = topology.machineOf(call.root);
        long done = 0;
        do {
            long bytes = Math.min(chunkBytes, call.blockBytes() - done);
            if (topology.machine == rootMachine) {
                Region buffer = topology.rank == call.root ? call.send : call.recv;
                copies.broadcast(buffer, done, bytes, topology.localRankOf(call.root));
                if (leaders != null) {
                    buffer.read(done, result.address(), bytes);
                }
            } else if (done == 0) {
                steps.meet();
            }
            if (leaders != null) {
                leaders.broadcast(result.address(), evenSlices(bytes), rootMachine);
            }
            if (topology.machine != rootMachine) {
                shareResult(call.recv, done, bytes);
            }
            done += bytes;
        } while (done < call.blockBytes());
    }

    private void allGather(Call call) {
        long done = 0;
        do {
            long bytes = Math.min(pieceBytes, call.blockBytes() - done);
            copies.allGather(call.send, done, onLeader(result), ranksBefore[topology.machine] * bytes, bytes);
            if (leaders != null) {
                leaders.allGather(result.address(), slicesByRanks(bytes));
            }
            copies.broadcast(result, 0, topology.size * bytes, 0);
            for (int peer = 0; peer < topology.size; peer++) {
                call.recv.write(peer * call.blockBytes() + done, result.address() + place(peer) * bytes, bytes);
            }
            done += bytes;
        } while (done < call.blockBytes());
    }

    private void reduceScatter(Call call) {
        ReductionKernel first = table.get(call.type, call.op, ReductionKernel.Stage.FIRST);
        ReductionKernel last = table.get(call.type, call.op, ReductionKernel.Stage.LAST);
        long done = 0;
        do {
            long count = Math.min(pieceBytes / first.outBytes(), call.count - done);
            long at = done * call.type.bytes();
            long bytes = count * call.type.bytes();
            for (int peer = 0; peer < topology.size; peer++) {
                call.send.read(peer * call.blockBytes() + at, result.address() + place(peer) * bytes, bytes);
            }
            reductions.reduce(result, 0, onLeader(partial), topology.size * count, first);
            if (leaders != null) {
                leaders.reduce(
                        partial.address(), result.address(), slicesByRanks(count), last, LeaderCollectives.OWNERS);
            }
            copies.broadcast(result, ranksBefore[topology.machine] * bytes, topology.localSize() * bytes, 0);
            call.recv.write(at, result.address() + place(topology.rank) * bytes, bytes);
            done += count;
        } while (done < call.count);
    }

    /** Copies the leader's result into {@code recv} on each of this machine's ranks that has one. */
    private void shareResult(Region recv, long at, long bytes) {
        if (leaders == null) {
            if (bytes >= LONG_EXCHANGE_BYTES) {
                waiter.expectLongWait();
            }
            copies.broadcast(recv, at, bytes, 0);
            return;
        }
        copies.broadcast(result, 0, bytes, 0);
        if (recv.isPresent()) {
            recv.write(at, result.address(), bytes);
        }
    }

    private Region onLeader(Region region) {
        return leaders != null ? region : Region.NONE;
    }

    /** Which piece of a chunk is a rank's. */
    private long place(int peer) {
        return ranksBefore[topology.machineOf(peer)] + topology.localRankOf(peer);
    }

    private long[] evenSlices(long count) {
        long slice = Slices.length(count, topology.machines());
        for (int machine = 0; machine < bounds.length; machine++) {
            bounds[machine] = Math.min(count, machine * slice);
        }
        return bounds;
    }

    private long[] slicesByRanks(long perRank) {
        for (int machine = 0; machine < bounds.length; machine++) {
            bounds[machine] = ranksBefore[machine] * perRank;
        }
        return bounds;
    }
}
