package io.jccl.internal.cli.check;

import io.jccl.Communicator;
import io.jccl.DataType;
import io.jccl.DeviceBuffer;
import io.jccl.ReduceOp;
import io.jccl.Work;
import io.jccl.internal.cuda.DelayedStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** The ways in which {@code check} makes a call. */
enum CheckMode {
    /** A blocking call on allocated buffers. */
    BLOCKING,
    /** A blocking call on the Java heap, which the NCCL back end stages through pinned and GPU memory. */
    HOST_BUFFERS,
    /** In a group with an allreduce. */
    GROUP,
    /** On a CUDA stream, between a copy that brings the input and a copy that takes the result. */
    STREAM;

    DeviceBuffer allocate(Communicator world, DataType type, int count) {
        return this == HOST_BUFFERS
                ? DeviceBuffer.wrap(ByteBuffer.allocate(count * type.bytes()).order(ByteOrder.nativeOrder()), type)
                : world.allocate(type, count);
    }

    /** Makes the call on {@code input} and fills {@code result}. Returns a fault that is not in the result, or "". */
    String run(Communicator world, CheckCase.Operands call, ByteBuffer input, ByteBuffer result) {
        if (this == STREAM) {
            runOnStream(world, call, input, result);
            return "";
        }
        String fault = "";
        call.send.copyFrom(input);
        if (this == GROUP) {
            fault = runInGroup(world, call);
        } else {
            call.callBlocking();
        }
        call.recv.copyTo(result);
        return fault;
    }

    private static String runInGroup(Communicator world, CheckCase.Operands call) {
        int[] ranks = {1};
        try (DeviceBuffer counter = world.allocate(DataType.INT32, 1)) {
            counter.copyFrom(ranks);
            world.async()
                    .group(group -> {
                        call.addTo(group);
                        group.allReduce(counter, ReduceOp.SUM);
                    })
                    .await();
            counter.copyTo(ranks);
        }
        return ranks[0] == world.size() ? "" : "the group's allReduce gave " + ranks[0] + ", not " + world.size();
    }

    private static void runOnStream(Communicator world, CheckCase.Operands call, ByteBuffer input, ByteBuffer result) {
        try (DeviceBuffer before = world.allocate(call.send.type(), call.send.count());
                DeviceBuffer after = world.allocate(call.recv.type(), call.recv.count());
                DelayedStream stream = new DelayedStream(world.device().ordinal())) {
            before.copyFrom(input);
            stream.delay();
            stream.copy(before.address(), call.send.address(), input.capacity());
            Work work = call.start(world.async(stream.handle()));
            stream.copy(call.recv.address(), after.address(), result.capacity());
            // This wait has a deadline, and after it the stream no longer depends on another rank.
            work.await();
            stream.synchronize();
            after.copyTo(result);
        }
    }
}
