package io.jccl.internal.cli.perf;

import io.jccl.AsyncCollectives;
import io.jccl.Communicator;
import io.jccl.DeviceBuffer;
import io.jccl.ReduceOp;
import io.jccl.Work;
import java.util.ArrayList;
import java.util.List;

/** One collective call with its arguments: how it is made, and how its result is validated. */
final class PerfCall {
    /**
     * A call's arguments, apart from its buffers.
     *
     * @param count the elements of one block
     * @param spread see {@link PerfTraffic}
     */
    record Shape(PerfCollective collective, long count, boolean inPlace, ReduceOp op, int root, double spread) {}

    /** One step of the hypercube. */
    private record Exchange(DeviceBuffer send, DeviceBuffer recv, int peer) {}

    private static final long[] NO_COUNTS = {};

    private final Communicator group;
    private final PerfCollective collective;
    private final ReduceOp op;
    private final int root;
    private final int next;
    private final int previous;
    private final PerfTraffic traffic;
    private final long[] sendCounts;
    private final long[] recvCounts;
    private final DeviceBuffer send;
    private final DeviceBuffer recv;
    private final List<Exchange> exchanges;

    /** Lays the call out in two buffers that are large enough. In place, it uses only the second. */
    PerfCall(Communicator group, Shape shape, DeviceBuffer first, DeviceBuffer second) {
        this.group = group;
        collective = shape.collective();
        op = shape.op();
        root = shape.root();
        next = (group.rank() + 1) % group.size();
        previous = Math.floorMod(group.rank() - 1, group.size());

        long count = shape.count();
        boolean uneven = collective == PerfCollective.ALLTOALLV;
        traffic = new PerfTraffic(group.size(), count, first.type().bytes(), shape.spread());
        sendCounts = uneven ? traffic.sentBy(group.rank()) : NO_COUNTS;
        recvCounts = uneven ? traffic.receivedBy(group.rank()) : NO_COUNTS;

        long all = uneven ? traffic.total() : count * collective.blocks(group.size());
        long own = shape.inPlace() && all > count ? count * group.rank() : 0;
        DeviceBuffer source = shape.inPlace() ? second : first;
        send = collective.sendsBlocks ? source.slice(0, all) : source.slice(own, count);
        // A broadcast has one buffer, so out of place its root sends from the first and keeps no copy.
        if (collective == PerfCollective.BROADCAST && group.rank() == root) {
            recv = send;
        } else {
            recv = collective.receivesBlocks ? second.slice(0, all) : second.slice(own, count);
        }
        exchanges = collective == PerfCollective.HYPERCUBE ? hypercube(shape.inPlace()) : List.of();
    }

    /** The size of the larger buffer. */
    long bytes() {
        return Math.max(send.count(), recv.count()) * send.type().bytes();
    }

    void run() {
        switch (collective) {
            case ALL_REDUCE -> group.allReduce(send, recv, op);
            case BROADCAST -> group.broadcast(recv, root);
            case REDUCE -> group.reduce(send, recv, op, root);
            case ALL_GATHER -> group.allGather(send, recv);
            case REDUCE_SCATTER -> group.reduceScatter(send, recv, op);
            case ALLTOALL -> group.allToAll(send, recv);
            case ALLTOALLV -> group.allToAll(send, sendCounts, recv, recvCounts);
            case GATHER -> group.gather(send, recv, root);
            case SCATTER -> group.scatter(send, recv, root);
            case SENDRECV -> group.sendRecv(send, next, recv, previous);
            case HYPERCUBE ->
                exchanges.forEach(step -> group.sendRecv(step.send(), step.peer(), step.recv(), step.peer()));
        }
    }

    Work start(AsyncCollectives async) {
        return switch (collective) {
            case ALL_REDUCE -> async.allReduce(send, recv, op);
            case BROADCAST -> async.broadcast(recv, root);
            case REDUCE -> async.reduce(send, recv, op, root);
            case ALL_GATHER -> async.allGather(send, recv);
            case REDUCE_SCATTER -> async.reduceScatter(send, recv, op);
            case ALLTOALL -> async.allToAll(send, recv);
            case ALLTOALLV -> async.allToAll(send, sendCounts, recv, recvCounts);
            case GATHER -> async.gather(send, recv, root);
            case SCATTER -> async.scatter(send, recv, root);
            case SENDRECV -> async.sendRecv(send, next, recv, previous);
            case HYPERCUBE -> startExchanges(async);
        };
    }

    /** Makes the call on fresh inputs, and returns the wrong elements on this rank. */
    long validate(int seed) {
        PerfValues values = new PerfValues(send.type(), collective.reduces() ? op : ReduceOp.MAX, group.size(), seed);
        values.fill(recv, PerfValues.UNWRITTEN);
        values.fill(send, values.input(group.rank()));
        run();
        boolean rootOnly = collective == PerfCollective.REDUCE || collective == PerfCollective.GATHER;
        if (rootOnly && group.rank() != root) {
            return 0;
        }
        long count = recv.count() / (collective.receivesBlocks ? group.size() : 1);
        long first = collective.sendsBlocks ? count * group.rank() : 0;
        if (collective.reduces()) {
            return values.countWrong(recv, values.reduced(), first);
        }
        if (!collective.receivesBlocks) {
            return values.countWrong(recv, values.input(collective.hasRoot() ? root : previous), first);
        }
        boolean uneven = collective == PerfCollective.ALLTOALLV;
        long wrong = 0;
        long at = 0;
        for (int peer = 0; peer < group.size(); peer++) {
            DeviceBuffer block = recv.slice(at, uneven ? recvCounts[peer] : count);
            wrong += values.countWrong(block, values.input(peer), uneven ? traffic.offset(peer, group.rank()) : first);
            at += block.count();
        }
        return wrong;
    }

    /** A rank first copies in its own block. Each later step doubles the run of blocks that it holds. */
    private List<Exchange> hypercube(boolean inPlace) {
        int rank = group.rank();
        long count = send.count();
        List<Exchange> steps = new ArrayList<>();
        steps.add(new Exchange(send, recv.slice(rank * count, count), inPlace ? Communicator.NO_RANK : rank));
        for (int held = 1; held < group.size(); held *= 2) {
            int peer = rank ^ held;
            steps.add(new Exchange(
                    recv.slice((rank - rank % held) * count, held * count),
                    recv.slice((peer - peer % held) * count, held * count),
                    peer));
        }
        return inPlace && steps.size() > 1 ? steps.subList(1, steps.size()) : steps;
    }

    /** Calls finish in order, so the last stands for all. */
    private Work startExchanges(AsyncCollectives async) {
        for (int i = 0; ; i++) {
            Exchange step = exchanges.get(i);
            Work work = async.sendRecv(step.send(), step.peer(), step.recv(), step.peer());
            if (i == exchanges.size() - 1) {
                return work;
            }
        }
    }
}
