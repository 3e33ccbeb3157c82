package io.jccl.contract;

import io.jccl.AsyncCollectives;
import io.jccl.Communicator;
import io.jccl.DeviceBuffer;
import io.jccl.ReduceOp;
import io.jccl.Work;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * One call among {@code size} ranks: its buffers' shapes, how to make it, and what it must give.
 *
 * @param count the elements of one block, or of the longest where they vary
 */
record Call(Collective kind, ReduceOp op, int root, int count, int size) {
    /** The count of a buffer that a rank does not pass. */
    static final int ABSENT = -1;

    int sendCount(int rank) {
        return switch (kind) {
            case BROADCAST -> rank == root ? count : ABSENT;
            case SCATTER, SCATTER_V -> rank == root ? start(size) : ABSENT;
            case REDUCE_SCATTER, REDUCE_SCATTER_V, ALL_TO_ALL -> start(size);
            case ALL_TO_ALL_V -> (int) LongStream.of(countsFrom(rank)).sum();
            default -> block(rank);
        };
    }

    int recvCount(int rank) {
        return switch (kind) {
            case BROADCAST -> rank == root ? ABSENT : count;
            case REDUCE -> rank == root ? count : ABSENT;
            case GATHER, GATHER_V -> rank == root ? start(size) : ABSENT;
            case ALL_GATHER, ALL_GATHER_V, ALL_TO_ALL -> start(size);
            case ALL_TO_ALL_V -> (int) LongStream.of(countsTo(rank)).sum();
            default -> block(rank);
        };
    }

    boolean worksInPlace(int rank) {
        return kind.worksInPlace() && sendCount(rank) != ABSENT && recvCount(rank) != ABSENT;
    }

    /** In place, where the send buffer starts within the longer of the two. */
    int sendOffset(int rank) {
        return sendCount(rank) < recvCount(rank) ? start(rank) : 0;
    }

    int recvOffset(int rank) {
        return recvCount(rank) < sendCount(rank) ? start(rank) : 0;
    }

    /** What a rank that has a recv buffer must find there. */
    byte[] expected(int rank, Inputs inputs) {
        return switch (kind) {
            case ALL_REDUCE, REDUCE -> inputs.reduced(0, count);
            case REDUCE_SCATTER, REDUCE_SCATTER_V -> inputs.reduced(start(rank), block(rank));
            case BROADCAST -> inputs.of(root, 0, count);
            case SCATTER, SCATTER_V -> inputs.of(root, start(rank), block(rank));
            case SHIFT, SEND_RECV -> inputs.of(source(rank), 0, count);
            case ALL_GATHER, ALL_GATHER_V, GATHER, GATHER_V -> fromEach(peer -> inputs.of(peer, 0, block(peer)));
            case ALL_TO_ALL -> fromEach(peer -> inputs.of(peer, rank * count, count));
            case ALL_TO_ALL_V ->
                fromEach(peer -> inputs.of(
                        peer, (int) Arrays.stream(countsFrom(peer), 0, rank).sum(), between(peer, rank)));
        };
    }

    void run(Communicator team, DeviceBuffer send, DeviceBuffer recv) {
        int rank = team.rank();
        switch (kind) {
            case ALL_REDUCE -> team.allReduce(send, recv, op);
            case REDUCE -> team.reduce(send, recv, op, root);
            case REDUCE_SCATTER -> team.reduceScatter(send, recv, op);
            case BROADCAST -> team.broadcast(rank == root ? send : recv, root);
            case ALL_GATHER -> team.allGather(send, recv);
            case GATHER -> team.gather(send, recv, root);
            case SCATTER -> team.scatter(send, recv, root);
            case REDUCE_SCATTER_V -> team.reduceScatter(send, counts(), recv, op);
            case ALL_GATHER_V -> team.allGather(send, recv, counts());
            case GATHER_V -> team.gather(send, recv, rank == root ? counts() : null, root);
            case SCATTER_V -> team.scatter(send, rank == root ? counts() : null, recv, root);
            case ALL_TO_ALL -> team.allToAll(send, recv);
            case ALL_TO_ALL_V -> team.allToAll(send, countsFrom(rank), recv, countsTo(rank));
            case SHIFT -> shift(team, send, recv);
            case SEND_RECV -> team.sendRecv(send, target(rank), recv, source(rank));
        }
    }

    Work start(AsyncCollectives calls, int rank, DeviceBuffer send, DeviceBuffer recv) {
        return switch (kind) {
            case ALL_REDUCE -> calls.allReduce(send, recv, op);
            case REDUCE -> calls.reduce(send, recv, op, root);
            case REDUCE_SCATTER -> calls.reduceScatter(send, recv, op);
            case BROADCAST -> calls.broadcast(rank == root ? send : recv, root);
            case ALL_GATHER -> calls.allGather(send, recv);
            case GATHER -> calls.gather(send, recv, root);
            case SCATTER -> calls.scatter(send, recv, root);
            case REDUCE_SCATTER_V -> calls.reduceScatter(send, counts(), recv, op);
            case ALL_GATHER_V -> calls.allGather(send, recv, counts());
            case GATHER_V -> calls.gather(send, recv, rank == root ? counts() : null, root);
            case SCATTER_V -> calls.scatter(send, rank == root ? counts() : null, recv, root);
            case ALL_TO_ALL -> calls.allToAll(send, recv);
            case ALL_TO_ALL_V -> calls.allToAll(send, countsFrom(rank), recv, countsTo(rank));
            case SEND_RECV -> calls.sendRecv(send, target(rank), recv, source(rank));
            case SHIFT ->
                calls.group(group -> {
                    group.send(send, target(rank));
                    group.recv(recv, source(rank));
                });
        };
    }

    /** Every cycle has a rank that receives first, so these blocking calls cannot deadlock. */
    private void shift(Communicator team, DeviceBuffer send, DeviceBuffer recv) {
        int rank = team.rank();
        if (root == 0) {
            start(team.async(), rank, send, recv).await();
        } else if (target(rank) > rank) {
            team.send(send, target(rank));
            team.recv(recv, source(rank));
        } else {
            team.recv(recv, source(rank));
            team.send(send, target(rank));
        }
    }

    int target(int rank) {
        return (rank + root) % size;
    }

    int source(int rank) {
        return (rank + size - root) % size;
    }

    /** Where blocks vary, one rank has a whole block. Each other has none, a third, all but one element or all. */
    private int block(int rank) {
        if (!kind.takesCounts() || rank == (count + root) % size) {
            return count;
        }
        return new int[] {0, count / 3, Math.max(0, count - 1), count}[(count / 2 + root + rank + 1) % 4];
    }

    private int start(int rank) {
        return IntStream.range(0, rank).map(this::block).sum();
    }

    private long[] counts() {
        return IntStream.range(0, size).mapToLong(this::block).toArray();
    }

    /** A whole block, half of one or none, and seldom the same in both directions. */
    private int between(int sender, int receiver) {
        return count * ((2 * sender + receiver + 2) % 3) / 2;
    }

    private long[] countsFrom(int sender) {
        return IntStream.range(0, size).mapToLong(peer -> between(sender, peer)).toArray();
    }

    private long[] countsTo(int receiver) {
        return IntStream.range(0, size)
                .mapToLong(peer -> between(peer, receiver))
                .toArray();
    }

    private byte[] fromEach(IntFunction<byte[]> block) {
        List<byte[]> blocks = IntStream.range(0, size).mapToObj(block).toList();
        ByteBuffer all = ByteBuffer.allocate(
                blocks.stream().mapToInt(bytes -> bytes.length).sum());
        blocks.forEach(all::put);
        return all.array();
    }
}
