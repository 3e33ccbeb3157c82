package io.jccl.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.jccl.Communicator;
import io.jccl.DataType;
import io.jccl.DeviceBuffer;
import io.jccl.ReduceOp;
import io.jccl.Work;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Communicators made from others. */
final class SplitContract extends Contract {
    @Test
    void oneRanksAverageIsItsWholeInput() {
        float[] input = new float[4097];
        Arrays.fill(input, 3);
        try (Communicator alone = world.split(rank, 0);
                DeviceBuffer send = alone.allocate(DataType.FLOAT32, input.length)) {
            send.copyFrom(input);
            List<Consumer<DeviceBuffer>> averages = List.of(
                    recv -> alone.allReduce(send, recv, ReduceOp.AVG),
                    recv -> alone.reduce(send, recv, ReduceOp.AVG, 0),
                    recv -> alone.reduceScatter(send, recv, ReduceOp.AVG));
            for (Consumer<DeviceBuffer> average : averages) {
                DeviceBuffer recv = alone.allocate(DataType.FLOAT32, input.length);
                average.accept(recv);
                float[] output = new float[input.length];
                recv.copyTo(output);
                assertThat(output).containsOnly(3);
            }
        }
    }

    @Test
    void coloursDivideAndKeysOrder() {
        try (Communicator team = world.split(rank % 2 * 1000, -rank)) {
            assertThat(worldRanks(team))
                    .isEqualTo(IntStream.iterate(size - 1, peer -> peer >= 0, peer -> peer - 1)
                            .filter(peer -> peer % 2 == rank % 2)
                            .toArray());
            assertThat(team.backend()).isEqualTo(world.backend());
            assertThat(team.device()).isEqualTo(world.device());
            assertThat(team.isMain()).isEqualTo(rank >= size - 2);
            runEveryCall(team);
        }
    }

    @Test
    void aNegativeColourJoinsNothingAndEqualKeysKeepTheirOrder() {
        try (Communicator team = world.split(rank == 0 ? -7 : 0, 5)) {
            assertThat(team == null).isEqualTo(rank == 0);
            if (team != null) {
                assertThat(worldRanks(team)).isEqualTo(IntStream.range(1, size).toArray());
            }
        }
        assertUsable();
    }

    @Test
    void splitLocalHoldsThisMachinesRanks() throws IOException {
        byte[][] machines = world.allGatherBytes(
                Files.readSymbolicLink(Path.of("/proc/self/ns/pid")).toString().getBytes(StandardCharsets.UTF_8));
        try (Communicator local = world.splitLocal()) {
            assertThat(worldRanks(local))
                    .isEqualTo(IntStream.range(0, size)
                            .filter(peer -> Arrays.equals(machines[peer], machines[rank]))
                            .toArray());
            assertThat(local.rank()).isEqualTo(world.localRank()).isEqualTo(local.localRank());
            assertThat(local.size()).isEqualTo(world.localSize()).isEqualTo(local.localSize());
            runEveryCall(local);
        }
    }

    /** Where only the program's threads may call MPI, rank 0's wait on its own machine has to advance the world's call. */
    @Test
    @Tag(HOST)
    void aWaitOnOneMachineAdvancesWorkBetweenMachines() {
        try (Communicator local = world.splitLocal();
                DeviceBuffer buffer = filled(10_000, rank + 1)) {
            Work work = world.async().allReduce(buffer, ReduceOp.SUM);
            if (rank != 0) {
                work.await();
            }
            local.barrier();
            assertFilled(buffer, triangle());
        }
    }

    @Test
    void splitsNestAndShareBuffers() {
        try (Communicator rotated = world.split(0, (rank + 1) % size);
                Communicator half = rotated.split(rotated.rank() < 3 ? 0 : 1, 0);
                Communicator local = half.splitLocal();
                DeviceBuffer buffer = filled(10_000, 1)) {
            assertThat(rotated.rank()).isEqualTo((rank + 1) % size);
            assertThat(half.rank()).isEqualTo(rotated.rank() % 3);
            runEveryCall(rotated);
            local.allReduce(buffer, ReduceOp.SUM);
            assertFilled(buffer, local.size());
            half.broadcast(buffer, 0);
            assertFilled(buffer, (int) half.allReduceLong(half.isMain() ? local.size() : 0, ReduceOp.SUM));
        }
    }

    @Test
    void closingFinishesWorkAndClosesChildrenAndBuffers() {
        Communicator parent = world.split(0, 0);
        Communicator child = parent.split(0, 0);
        DeviceBuffer owned = child.allocate(DataType.INT32, 4);
        int[] sum = {rank + 1};
        child.async().allReduce(DeviceBuffer.wrap(sum), ReduceOp.SUM);
        parent.close();
        parent.close();
        assertThat(sum).containsExactly(triangle());
        assertThatIllegalStateException().isThrownBy(child::barrier).withMessage("barrier: the communicator is closed");
        assertThatIllegalStateException()
                .isThrownBy(() -> parent.allocate(DataType.INT8, 1))
                .withMessage("allocate: the communicator is closed");
        assertThatIllegalStateException().isThrownBy(() -> ints(owned)).withMessageContaining("is closed");
        assertUsable();
    }

    private int[] worldRanks(Communicator team) {
        int[] ranks = new int[team.size()];
        team.allGather(DeviceBuffer.wrap(new int[] {rank}), DeviceBuffer.wrap(ranks));
        return ranks;
    }

    private static void runEveryCall(Communicator team) {
        for (Collective kind : Collective.values()) {
            new Trial(team, kind, 9).run();
            new Trial(team, kind, 20_001).run();
        }
        team.barrier();
    }
}
