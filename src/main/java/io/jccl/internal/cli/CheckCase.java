package io.jccl.internal.cli;

import io.jccl.Communicator;
import io.jccl.DataType;
import io.jccl.DeviceBuffer;
import io.jccl.ReduceOp;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** One call with one type and op, made at several lengths and in each placement. */
final class CheckCase {
    private static final int MIDDLE_COUNT = 1021;

    private final Communicator world;
    private final CheckCall call;
    private final DataType type;
    private final ReduceOp op;
    private final CheckValues values;
    private final int rank;
    private final int size;

    CheckCase(Communicator world, CheckCall call, DataType type, ReduceOp op) {
        this.world = world;
        this.call = call;
        this.type = type;
        this.op = op;
        rank = world.rank();
        size = world.size();
        values = new CheckValues(type, op, size);
    }

    /** What this rank first saw go wrong, or "". It makes every call regardless, to stay in step with the others. */
    String firstFault(int bytes, int firstRoot) {
        int longest = Math.max(1, bytes / type.bytes() / (call.sendsBlocks() || call.receivesBlocks() ? size : 1));
        String first = "";
        int root = firstRoot;
        for (int count : new int[] {1, Math.min(MIDDLE_COUNT, longest), longest}) {
            for (boolean inPlace : call.placements()) {
                String fault = attempt(count, inPlace, root);
                if (first.isEmpty() && !fault.isEmpty()) {
                    first = count + " x " + type + (inPlace ? " in place" : "")
                            + (call.hasRoot() ? ", root " + root : "") + ": " + fault;
                }
                root = (root + 1) % size;
            }
        }
        return first;
    }

    private String attempt(int count, boolean inPlace, int root) {
        int sendCount = call.sendsBlocks() ? sentBefore(size, rank, count) : count;
        int recvCount =
                call.receivesBlocks() ? (int) LongStream.of(recvCounts(count)).sum() : count;
        // In place, the shorter buffer is this rank's block of the longer.
        int sendAt = inPlace && sendCount < recvCount ? rank * count : 0;
        int recvAt = !inPlace ? sendCount : recvCount < sendCount ? rank * count : 0;
        try (DeviceBuffer memory = world.allocate(type, Math.max(sendAt + sendCount, recvAt + recvCount))) {
            DeviceBuffer send = memory.slice(sendAt, sendCount);
            DeviceBuffer recv = memory.slice(recvAt, recvCount);
            send.copyFrom(values.input(rank, sendCount));
            issue(send, recv, count, root);
            if (rank != root && (call == CheckCall.REDUCE || call == CheckCall.GATHER)) {
                return "";
            }
            ByteBuffer result = ByteBuffer.allocate(recvCount * type.bytes()).order(ByteOrder.nativeOrder());
            recv.copyTo(result);
            return verify(result, count, root);
        }
    }

    private void issue(DeviceBuffer send, DeviceBuffer recv, int count, int root) {
        switch (call) {
            case ALL_REDUCE -> world.allReduce(send, recv, op);
            case REDUCE -> world.reduce(send, recv, op, root);
            case REDUCE_SCATTER -> world.reduceScatter(send, recv, op);
            case BROADCAST -> world.broadcast(recv, root);
            case ALL_GATHER -> world.allGather(send, recv);
            case GATHER -> world.gather(send, recv, root);
            case SCATTER -> world.scatter(send, recv, root);
            case ALL_TO_ALL -> world.allToAll(send, recv);
            case ALL_TO_ALL_V -> world.allToAll(send, sendCounts(count), recv, recvCounts(count));
            case SEND_RECV ->
                world.async()
                        .group(ring -> {
                            ring.send(send, (rank + 1) % size);
                            ring.recv(recv, previousRank());
                        })
                        .await();
        }
    }

    private String verify(ByteBuffer result, int count, int root) {
        int first = call.sendsBlocks() ? rank * count : 0;
        if (call.reduces()) {
            return values.compareWithReduction(result, first);
        }
        if (!call.receivesBlocks()) {
            return values.compareWithInput(result, 0, count, call.hasRoot() ? root : previousRank(), first);
        }
        String fault = "";
        for (int peer = 0, at = 0; peer < size && fault.isEmpty(); peer++) {
            int length = between(peer, rank, count);
            fault = values.compareWithInput(
                    result, at, length, peer, call.sendsBlocks() ? sentBefore(rank, peer, count) : 0);
            at += length;
        }
        return fault;
    }

    /** The length of the block that one rank sends another. Varying counts are a whole block, half of one, or none. */
    private int between(int sender, int receiver, int count) {
        return call == CheckCall.ALL_TO_ALL_V ? count * ((2 * sender + receiver + 2) % 3) / 2 : count;
    }

    /** Where the receiver's block starts in the sender's buffer. */
    private int sentBefore(int receiver, int sender, int count) {
        return IntStream.range(0, receiver)
                .map(peer -> between(sender, peer, count))
                .sum();
    }

    private long[] sendCounts(int count) {
        return IntStream.range(0, size)
                .mapToLong(peer -> between(rank, peer, count))
                .toArray();
    }

    private long[] recvCounts(int count) {
        return IntStream.range(0, size)
                .mapToLong(peer -> between(peer, rank, count))
                .toArray();
    }

    private int previousRank() {
        return (rank + size - 1) % size;
    }
}
