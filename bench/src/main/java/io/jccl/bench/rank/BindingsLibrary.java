package io.jccl.bench.rank;

import example.Problem;
import io.jccl.DataType;
import mpi.Intracomm;
import mpi.MPI;
import mpi.MPIException;

/** Open MPI's Java bindings. */
final class BindingsLibrary implements Library {
    private static final int TAG = 0;

    private final int rank;
    private final int size;

    BindingsLibrary(boolean otherThreads) {
        try {
            if (otherThreads) {
                MPI.InitThread(new String[0], MPI.THREAD_SERIALIZED);
            } else {
                MPI.Init(new String[0]);
            }
            rank = MPI.COMM_WORLD.getRank();
            size = MPI.COMM_WORLD.getSize();
        } catch (MPIException e) {
            throw new IllegalStateException(e);
        }
    }

    @Override
    public int rank() {
        return rank;
    }

    @Override
    public int size() {
        return size;
    }

    @Override
    public Workload prepare(Cell cell, Buffers buffers) {
        if (cell.type() != DataType.FLOAT32 || buffers == Buffers.ALLOCATED) {
            throw new IllegalArgumentException("the Java bindings take only float32, in arrays or direct buffers");
        }
        Payload input = Payload.of(buffers, cell.type(), cell.sendCount(size));
        Payload output = Payload.of(buffers, cell.type(), cell.recvCount(size));
        Object send = input.memory();
        Object recv = output.memory();
        int count = cell.count(size);
        int next = next();
        int previous = previous();
        Intracomm world = MPI.COMM_WORLD;
        Workload.Call call =
                switch (cell.operation()) {
                    case ALL_REDUCE -> root -> world.allReduce(send, recv, count, MPI.FLOAT, MPI.SUM);
                    case BROADCAST -> root -> world.bcast(send, count, MPI.FLOAT, root);
                    case ALL_GATHER -> root -> world.allGather(send, count, MPI.FLOAT, recv, count, MPI.FLOAT);
                    case REDUCE_SCATTER -> root -> world.reduceScatterBlock(send, recv, count, MPI.FLOAT, MPI.SUM);
                    case ALL_TO_ALL -> root -> world.allToAll(send, count, MPI.FLOAT, recv, count, MPI.FLOAT);
                    case BARRIER -> root -> world.barrier();
                    case PING_PONG ->
                        root -> {
                            if (rank == 0) {
                                world.send(send, count, MPI.FLOAT, next, TAG);
                            }
                            world.recv(recv, count, MPI.FLOAT, previous, TAG);
                            if (rank != 0) {
                                world.send(send, count, MPI.FLOAT, next, TAG);
                            }
                        };
                    case SEND_RECV ->
                        root -> world.sendRecv(
                                send, count, MPI.FLOAT, next, TAG, recv, count, MPI.FLOAT, previous, TAG);
                    case POISSON -> new Solve(Problem.onBindings(rank, size, cell.side()));
                    case EXCHANGE_PLAN, EXCHANGE_GROUP, ASYNC_ALL_REDUCE, ALL_REDUCE_GROUP, ALL_REDUCE_PLAN ->
                        throw new IllegalArgumentException(
                                "only blocking calls are timed on the Java bindings, and not " + cell.operation());
                };
        return new Workload(cell, this, input, output, call, () -> {});
    }

    @Override
    public double max(double value) {
        double[] values = {value};
        try {
            MPI.COMM_WORLD.allReduce(values, 1, MPI.DOUBLE, MPI.MAX);
        } catch (MPIException e) {
            throw new IllegalStateException(e);
        }
        return values[0];
    }

    @Override
    public void close() {
        try {
            MPI.Finalize();
        } catch (MPIException e) {
            throw new IllegalStateException(e);
        }
    }
}
