package io.jccl.internal.communicator;

import io.jccl.AsyncCollectives;
import io.jccl.DeviceBuffer;
import io.jccl.ReduceOp;
import io.jccl.Work;
import io.jccl.internal.memory.DefaultBuffer;
import io.jccl.internal.spi.Kind;
import org.jspecify.annotations.Nullable;

/** Turns asynchronous calls into requests, which a subclass issues at once or records for a group. */
abstract class AsyncCalls implements AsyncCollectives {
    final Members members;
    final CallQueue queue;

    AsyncCalls(Members members, CallQueue queue) {
        this.members = members;
        this.queue = queue;
    }

    abstract Work issue(Request request);

    @Override
    public final Work allReduce(DeviceBuffer send, DeviceBuffer recv, ReduceOp op) {
        return call(Kind.ALL_REDUCE, send, recv, op, 0);
    }

    @Override
    public final Work allReduce(DeviceBuffer inPlace, ReduceOp op) {
        return allReduce(DefaultBuffer.require("allReduce", "inPlace", inPlace), inPlace, op);
    }

    @Override
    public final Work broadcast(DeviceBuffer buffer, int root) {
        return call(Kind.BROADCAST, buffer, buffer, ReduceOp.SUM, root);
    }

    @Override
    public final Work barrier() {
        return call(Kind.BARRIER, null, null, ReduceOp.SUM, 0);
    }

    @Override
    public final Work reduce(DeviceBuffer send, @Nullable DeviceBuffer recv, ReduceOp op, int root) {
        return call(Kind.REDUCE, send, recv, op, root);
    }

    @Override
    public final Work allGather(DeviceBuffer send, DeviceBuffer recv) {
        return call(Kind.ALL_GATHER, send, recv, ReduceOp.SUM, 0);
    }

    @Override
    public final Work reduceScatter(DeviceBuffer send, DeviceBuffer recv, ReduceOp op) {
        return call(Kind.REDUCE_SCATTER, send, recv, op, 0);
    }

    @Override
    public final Work allToAll(DeviceBuffer send, DeviceBuffer recv) {
        return call(Kind.ALL_TO_ALL, send, recv, ReduceOp.SUM, 0);
    }

    @Override
    public final Work allToAll(DeviceBuffer send, long[] sendCounts, DeviceBuffer recv, long[] recvCounts) {
        try {
            return issue(new Request(members).set(send, sendCounts, recv, recvCounts));
        } catch (OutOfMemoryError e) {
            throw queue.fail(e);
        }
    }

    @Override
    public final Work gather(DeviceBuffer send, @Nullable DeviceBuffer recv, int root) {
        return call(Kind.GATHER, send, recv, ReduceOp.SUM, root);
    }

    @Override
    public final Work scatter(@Nullable DeviceBuffer send, DeviceBuffer recv, int root) {
        return call(Kind.SCATTER, send, recv, ReduceOp.SUM, root);
    }

    @Override
    public final Work send(DeviceBuffer buffer, int peer) {
        return call(Kind.SEND, buffer, null, ReduceOp.SUM, peer);
    }

    @Override
    public final Work recv(DeviceBuffer buffer, int peer) {
        return call(Kind.RECV, null, buffer, ReduceOp.SUM, peer);
    }

    private Work call(Kind kind, @Nullable DeviceBuffer send, @Nullable DeviceBuffer recv, ReduceOp op, int root) {
        try {
            return issue(new Request(members).set(kind, send, recv, op, root));
        } catch (OutOfMemoryError e) {
            // Nothing may have been sent, but the program cannot know that, and would go on one call ahead of its
            // peers.
            throw queue.fail(e);
        }
    }
}
