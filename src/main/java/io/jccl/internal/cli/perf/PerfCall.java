package io.jccl.internal.cli.perf;

import io.jccl.AsyncCollectives;
import io.jccl.Communicator;
import io.jccl.DeviceBuffer;
import io.jccl.ReduceOp;
import io.jccl.Work;

/** One collective call with its arguments: how it is made, and how its result is validated. */
record PerfCall(
        Communicator world, PerfCollective collective, DeviceBuffer send, DeviceBuffer recv, ReduceOp op, int root) {
    /** Lays the call out in two buffers that are large enough. In place, it uses only the second. */
    static PerfCall of(
            Communicator world,
            PerfCollective collective,
            DeviceBuffer first,
            DeviceBuffer second,
            long count,
            boolean inPlace,
            ReduceOp op,
            int root) {
        long all = count * collective.blocks(world.size());
        long own = inPlace && all > count ? count * world.rank() : 0;
        DeviceBuffer source = inPlace ? second : first;
        DeviceBuffer send = collective.sendsBlocks ? source.slice(0, all) : source.slice(own, count);
        DeviceBuffer recv = collective.receivesBlocks ? second.slice(0, all) : second.slice(own, count);
        // A broadcast has one buffer, so out of place its root sends from the first and keeps no copy.
        boolean sendsOnly = collective == PerfCollective.BROADCAST && world.rank() == root;
        return new PerfCall(world, collective, send, sendsOnly ? send : recv, op, root);
    }

    void run() {
        switch (collective) {
            case ALL_REDUCE -> world.allReduce(send, recv, op);
            case BROADCAST -> world.broadcast(recv, root);
            case REDUCE -> world.reduce(send, recv, op, root);
            case ALL_GATHER -> world.allGather(send, recv);
            case REDUCE_SCATTER -> world.reduceScatter(send, recv, op);
            case ALLTOALL -> world.allToAll(send, recv);
            case GATHER -> world.gather(send, recv, root);
            case SCATTER -> world.scatter(send, recv, root);
            case SENDRECV -> start().await();
        }
    }

    Work start() {
        AsyncCollectives async = world.async();
        return switch (collective) {
            case ALL_REDUCE -> async.allReduce(send, recv, op);
            case BROADCAST -> async.broadcast(recv, root);
            case REDUCE -> async.reduce(send, recv, op, root);
            case ALL_GATHER -> async.allGather(send, recv);
            case REDUCE_SCATTER -> async.reduceScatter(send, recv, op);
            case ALLTOALL -> async.allToAll(send, recv);
            case GATHER -> async.gather(send, recv, root);
            case SCATTER -> async.scatter(send, recv, root);
            case SENDRECV ->
                async.group(ring -> {
                    ring.send(send, neighbour(1));
                    ring.recv(recv, neighbour(-1));
                });
        };
    }

    /** Makes the call on fresh inputs, and returns the wrong elements on this rank. */
    long validate(int seed) {
        PerfValues values = new PerfValues(send.type(), collective.reduces() ? op : ReduceOp.MAX, world.size(), seed);
        values.fill(recv, PerfValues.UNWRITTEN);
        values.fill(send, values.input(world.rank()));
        run();
        boolean rootOnly = collective == PerfCollective.REDUCE || collective == PerfCollective.GATHER;
        if (rootOnly && world.rank() != root) {
            return 0;
        }
        long count = recv.count() / (collective.receivesBlocks ? world.size() : 1);
        long first = collective.sendsBlocks ? count * world.rank() : 0;
        if (collective.reduces()) {
            return values.countWrong(recv, values.reduced(), first);
        }
        if (!collective.receivesBlocks) {
            return values.countWrong(recv, values.input(collective.hasRoot() ? root : neighbour(-1)), first);
        }
        long wrong = 0;
        for (int peer = 0; peer < world.size(); peer++) {
            wrong += values.countWrong(recv.slice(peer * count, count), values.input(peer), first);
        }
        return wrong;
    }

    private int neighbour(int direction) {
        return Math.floorMod(world.rank() + direction, world.size());
    }
}
