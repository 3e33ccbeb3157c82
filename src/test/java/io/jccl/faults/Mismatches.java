package io.jccl.faults;

import static io.jccl.testing.Conditions.eventually;

import io.jccl.Communicator;
import io.jccl.DataType;
import io.jccl.DeviceBuffer;
import io.jccl.Jccl;
import io.jccl.ReduceOp;
import io.jccl.Work;
import java.nio.file.Path;

/** The programs of {@link MismatchesIT}, each for three ranks on emulated NCCL. */
final class Mismatches {
    enum Program {
        FORWARD,
        HANG,
        CLOSE_AFTER_RANK_ZERO,
        EXIT_AFTER_RANK_ZERO,
        MATCH_AFTER_RANK_ZERO
    }

    private final Notes notes;
    private final Communicator world;
    private final int rank;

    private Mismatches(Notes notes, Communicator world) {
        this.notes = notes;
        this.world = world;
        rank = world.rank();
    }

    public static void main(String[] arguments) {
        Communicator world = Jccl.init();
        world.allToAll(DeviceBuffer.wrap(new int[3]), DeviceBuffer.wrap(new int[3]));
        Mismatches rank = new Mismatches(new Notes(Path.of(arguments[0])), world);
        switch (Program.valueOf(arguments[1])) {
            case FORWARD -> rank.forward();
            case HANG -> rank.hang();
            case CLOSE_AFTER_RANK_ZERO -> rank.afterRankZero(4, true);
            case EXIT_AFTER_RANK_ZERO -> rank.afterRankZero(4, false);
            case MATCH_AFTER_RANK_ZERO -> rank.afterRankZero(8, false);
        }
    }

    /** Rank 1's short receive, and its send of that buffer to rank 2, are both on the GPU before rank 0 sends. */
    private void forward() {
        DeviceBuffer buffer = world.allocate(DataType.INT32, rank == 0 ? 8 : 4);
        if (rank == 0) {
            notes.await("issued");
            Work send = world.async().send(buffer, 1);
            expectFailure(send::await);
        } else if (rank == 1) {
            Work receive = world.async().recv(buffer, 0);
            world.async().send(buffer, 2);
            notes.write("issued", "");
            // Its abort then comes at once, while rank 2 still hopes that its own call will finish.
            eventually("the failure", () -> !Ranks.failureOf(
                            () -> world.allocate(DataType.INT8, 1).close())
                    .equals(Ranks.RETURNED));
            world.abort("too late");
            expectFailure(receive::await);
        } else {
            expectFailure(() -> world.recv(buffer, 1));
        }
    }

    private void hang() {
        DeviceBuffer buffer = world.allocate(DataType.INT32, 4);
        notes.meet(rank, 3);
        notes.write("calling." + rank, "");
        expectFailure(() -> world.allReduce(buffer, rank == 2 ? ReduceOp.MAX : ReduceOp.SUM));
    }

    /** Rank 0's program is over before rank 1 sends 8 elements to rank 2. Both then end at once. */
    private void afterRankZero(int received, boolean close) {
        if (rank == 0) {
            Runtime.getRuntime().addShutdownHook(new Thread(() -> notes.write("exiting", "")));
        } else {
            notes.await("exiting");
            Ranks.sleep(300);
        }
        if (rank == 1) {
            world.send(DeviceBuffer.wrap(new int[8]), 2);
        } else if (rank == 2) {
            world.recv(DeviceBuffer.wrap(new int[received]), 1);
        }
        if (close) {
            expectFailure(world::close);
        }
    }

    private void expectFailure(Runnable call) {
        notes.write("told." + rank, Ranks.failureOf(call));
    }
}
