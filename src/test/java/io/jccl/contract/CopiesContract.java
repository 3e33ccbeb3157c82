package io.jccl.contract;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.DataType;
import io.jccl.DeviceBuffer;
import io.jccl.ReduceOp;
import io.jccl.Work;
import java.nio.FloatBuffer;
import java.util.Arrays;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;

/** What copies and conversions wait for: pending work on the same memory, through whichever buffer, and nothing else. */
final class CopiesContract extends Contract {
    private static final int COUNT = 100;

    @Test
    void aCopyOutWaitsForWorkThatWritesThroughAnotherWrapper() {
        for (Storage storage : Storage.values()) {
            try (Fenced memory = holdingRankPlusOne(storage)) {
                Work work = startEarly(
                        "out-of-" + storage, () -> world.async().allReduce(memory.slice(0, COUNT), ReduceOp.SUM));
                assertFilled(memory.alias(COUNT - 1, 1), triangle());
                work.await();
            }
        }
    }

    @Test
    void aCopyInWaitsForWorkThatReadsThroughAnotherWrapper() {
        for (Storage storage : Storage.values()) {
            try (Fenced memory = holdingRankPlusOne(storage);
                    DeviceBuffer sum = filled(COUNT, 0)) {
                startEarly("into-" + storage, () -> {
                    // The barrier keeps the allreduce from reading its input at once.
                    world.async().barrier();
                    return world.async().allReduce(memory.slice(0, COUNT), sum, ReduceOp.SUM);
                });
                memory.alias(0, COUNT).copyFrom(new int[COUNT]);
                assertFilled(sum, triangle());
            }
        }
    }

    @Test
    void aCopyFromAnArrayWaitsForWorkOnThatArray() {
        int[] values = {rank + 1};
        try (DeviceBuffer other = filled(1, 0)) {
            startEarly("array", () -> world.async().allReduce(DeviceBuffer.wrap(values), ReduceOp.SUM));
            other.copyFrom(values);
            assertFilled(other, triangle());
        }
    }

    @Test
    void aConversionWaitsAndFeedsTheNextCall() {
        float[] values = {rank + 1, 0.25f};
        DeviceBuffer halves = DeviceBuffer.wrap(new short[2], DataType.BFLOAT16);
        startEarly("conversion", () -> world.async().allReduce(DeviceBuffer.wrap(values), ReduceOp.SUM));
        halves.convertFrom(DeviceBuffer.wrap(FloatBuffer.wrap(values)));
        world.async().allReduce(halves, ReduceOp.MAX);
        double[] result = new double[2];
        DeviceBuffer.wrap(result).convertFrom(halves);
        assertThat(result).containsExactly(triangle(), 0.25 * size);
    }

    /** The other ranks make the call only once the first has made its copies. */
    @Test
    void aCopyWaitsNeitherForOtherElementsNorForAnotherWrappersRead() {
        int[] values = {1, rank + 1, 0, 4};
        DeviceBuffer whole = DeviceBuffer.wrap(values);
        if (rank != 0) {
            awaitSignal("copied");
        }
        Work work = world.async().allReduce(whole.slice(1, 1), whole.slice(2, 1), ReduceOp.SUM);
        whole.slice(3, 1).copyFrom(whole.slice(0, 1));
        assertThat(ints(DeviceBuffer.wrap(values).slice(0, 2))).containsExactly(1, rank + 1);
        if (rank == 0) {
            signal("copied");
        }
        work.await();
        assertThat(values).containsExactly(1, rank + 1, triangle(), 1);
    }

    @Test
    void aCopyOutWaitsForWorkThatReadsTheSameBuffer() {
        try (DeviceBuffer send = filled(COUNT, rank + 1);
                DeviceBuffer sum = filled(COUNT, 0)) {
            Work work = startEarly("same", () -> world.async().allReduce(send, sum, ReduceOp.SUM));
            assertFilled(send, rank + 1);
            assertThat(work.isDone()).isTrue();
        }
    }

    private Fenced holdingRankPlusOne(Storage storage) {
        Fenced memory = new Fenced(world, storage, DataType.INT32, COUNT, 1);
        int[] values = new int[COUNT];
        Arrays.fill(values, rank + 1);
        memory.slice(0, COUNT).copyFrom(values);
        return memory;
    }

    /** The first rank starts its work some time before the others do. */
    private Work startEarly(String name, Supplier<Work> start) {
        if (rank != 0) {
            awaitSignal("started-" + name);
            pause(5);
        }
        Work work = start.get();
        if (rank == 0) {
            signal("started-" + name);
        }
        return work;
    }
}
