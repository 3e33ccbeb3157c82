package io.jccl.bench.rank;

import example.Problem;
import io.jccl.DataType;
import mpi.Datatype;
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
        if (cell.type().bytes() < Float.BYTES || buffers == Buffers.ALLOCATED) {
            throw new IllegalArgumentException(
                    "the Java bindings take only float32 and float64, in arrays or direct buffers");
        }
        Payload input = Payload.of(buffers, cell.type(), cell.sendCount(rank, size));
        Payload output = Payload.of(buffers, cell.type(), cell.recvCount(rank, size));
        Object send = input.memory();
        Object recv = output.memory();
        int count = cell.count(size);
        Datatype type = cell.type() == DataType.FLOAT64 ? MPI.DOUBLE : MPI.FLOAT;
        int next = next();
        int previous = previous();
        Intracomm world = MPI.COMM_WORLD;
        Workload.Call call =
                switch (cell.operation()) {
                    case ALL_REDUCE -> root -> world.allReduce(send, recv, count, type, MPI.SUM);
                    case BROADCAST -> root -> world.bcast(send, count, type, root);
                    case ALL_GATHER -> root -> world.allGather(send, count, type, recv, count, type);
                    case REDUCE_SCATTER -> root -> world.reduceScatterBlock(send, recv, count, type, MPI.SUM);
                    case ALL_TO_ALL -> root -> world.allToAll(send, count, type, recv, count, type);
                    case BARRIER -> root -> world.barrier();
                    case PING_PONG, MAILBOX_PING_PONG ->
                        root -> {
                            if (rank == 0) {
                                world.send(send, count, type, next, TAG);
                            }
                            world.recv(recv, count, type, previous, TAG);
                            if (rank != 0) {
                                world.send(send, count, type, next, TAG);
                            }
                        };
                    case SEND_RECV, MAILBOX_EXCHANGE ->
                        root -> world.sendRecv(send, count, type, next, TAG, recv, count, type, previous, TAG);
                    case POISSON -> new Solve(Problem.onBindings(rank, size, cell.side()));
                    default ->
                        throw new IllegalArgumentException(cell.operation() + " is not timed on the Java bindings");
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
