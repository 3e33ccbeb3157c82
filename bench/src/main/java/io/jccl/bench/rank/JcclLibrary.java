package io.jccl.bench.rank;

import io.jccl.Communicator;
import io.jccl.DataType;
import io.jccl.DeviceBuffer;
import io.jccl.Jccl;
import io.jccl.ReduceOp;
import org.jspecify.annotations.Nullable;

/** JCCL, on the back end that its settings choose. */
final class JcclLibrary implements Library {
    private final Communicator world = Jccl.init();

    private record Operand(DeviceBuffer buffer, @Nullable Payload payload) {}

    @Override
    public int rank() {
        return world.rank();
    }

    @Override
    public int size() {
        return world.size();
    }

    @Override
    public Workload prepare(Cell cell, Buffers buffers) {
        Operand input = operand(buffers, cell.type(), cell.sendCount(size()));
        Operand output = operand(buffers, cell.type(), cell.recvCount(size()));
        DeviceBuffer send = input.buffer();
        DeviceBuffer recv = output.buffer();
        Workload.Call call =
                switch (cell.operation()) {
                    case ALL_REDUCE -> root -> world.allReduce(send, recv, ReduceOp.SUM);
                    case BROADCAST -> root -> world.broadcast(send, root);
                    case ALL_GATHER -> root -> world.allGather(send, recv);
                    case REDUCE_SCATTER -> root -> world.reduceScatter(send, recv, ReduceOp.SUM);
                    case ALL_TO_ALL -> root -> world.allToAll(send, recv);
                    case BARRIER -> root -> world.barrier();
                };
        return new Workload(cell, this, input.payload(), output.payload(), call, () -> {
            send.close();
            recv.close();
        });
    }

    @Override
    public double max(double value) {
        return world.allReduceDouble(value, ReduceOp.MAX);
    }

    @Override
    public void close() {
        world.close();
    }

    private Operand operand(Buffers buffers, DataType type, int count) {
        if (buffers == Buffers.ALLOCATED) {
            DeviceBuffer buffer = world.allocate(type, count);
            return new Operand(
                    buffer, buffer.device().isHost() ? new Payload.Bytes(buffer.asByteBuffer(), type) : null);
        }
        Payload payload = Payload.of(buffers, type, count);
        if (payload instanceof Payload.Floats floats) {
            return new Operand(DeviceBuffer.wrap(floats.memory()), payload);
        }
        if (payload instanceof Payload.Shorts shorts) {
            return new Operand(DeviceBuffer.wrap(shorts.memory(), type), payload);
        }
        return new Operand(DeviceBuffer.wrap(((Payload.Bytes) payload).memory(), type), payload);
    }
}
