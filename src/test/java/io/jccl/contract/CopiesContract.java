package io.jccl.contract;

import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.DataType;
import io.jccl.DeviceBuffer;
import io.jccl.ReduceOp;
import io.jccl.Work;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.channels.FileChannel;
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

    @Test
    void aCopyWaitsForWorkThroughAnotherNioObject() {
        for (int form = 0; form < 4; form++) {
            ByteBuffer memory = direct(3 * COUNT);
            // The two share one element, and each is a byte buffer or a typed view.
            DeviceBuffer pending = view(memory, COUNT, form % 2 == 0);
            DeviceBuffer copied = view(memory, form < 2 ? 1 : 2 * COUNT - 1, form % 3 == 0);
            fill(pending, rank + 1);
            startEarly("nio-out-" + form, () -> world.async().allReduce(pending, ReduceOp.SUM));
            assertThat(ints(copied)).containsOnly(0, triangle());
            int[] sum = new int[COUNT];
            Work work = startEarly("nio-in-" + form, () -> {
                world.async().barrier();
                return world.async().allReduce(pending, DeviceBuffer.wrap(sum), ReduceOp.MIN);
            });
            fill(copied, -1);
            work.await();
            assertThat(sum).containsOnly(triangle());
        }
    }

    @Test
    void aReadOnlyHeapBufferIsTheSameMemoryAsItsArray() {
        byte[] array = {0, (byte) (rank + 1)};
        DeviceBuffer writable = DeviceBuffer.wrap(array).slice(1, 1);
        DeviceBuffer readOnly = DeviceBuffer.wrap(ByteBuffer.wrap(array, 1, 1).asReadOnlyBuffer(), DataType.INT8);
        byte[] result = new byte[1];
        startEarly("read-only-out", () -> world.async().allReduce(writable, ReduceOp.MAX));
        readOnly.copyTo(result);
        assertThat(result).containsExactly(size);
        Work work = startEarly("read-only-in", () -> {
            world.async().barrier();
            return world.async().allReduce(readOnly, DeviceBuffer.wrap(result), ReduceOp.MIN);
        });
        writable.copyFrom(new byte[1]);
        work.await();
        assertThat(result).containsExactly(size);
    }

    /** Plain Java may see only the low 30 bits of an address, or none. These have equal bits, and equal contents. */
    @Test
    void aCopyDoesNotWaitForMemoryThatOnlyLooksTheSame() throws IOException {
        int apart = (1 << 30) / Integer.BYTES;
        ByteBuffer memory;
        try (FileChannel sparse = FileChannel.open(
                RankMain.folder().resolve("sparse-" + rank), CREATE_NEW, READ, WRITE, DELETE_ON_CLOSE)) {
            memory = sparse.map(FileChannel.MapMode.READ_WRITE, 0, (long) (apart + COUNT) * Integer.BYTES);
        }
        for (boolean typed : new boolean[] {false, true}) {
            DeviceBuffer pending = view(memory, 0, typed);
            DeviceBuffer other = view(memory, apart, typed);
            if (rank != 0) {
                awaitSignal("copied-beside-" + typed);
            }
            Work work = world.async().allReduce(pending, ReduceOp.SUM);
            assertFilled(other, 0);
            fill(other, 0);
            if (rank == 0) {
                signal("copied-beside-" + typed);
            }
            work.await();
            assertFilled(pending, 0);
        }
    }

    /** Plain Java may have to change memory for a moment, to see whether two buffers share it. */
    @Test
    void copiesOfOtherMemoryDoNotDisturbRunningWork() {
        DeviceBuffer sum = DeviceBuffer.wrap(direct(50_000).asIntBuffer());
        DeviceBuffer other = DeviceBuffer.wrap(direct(50_000).asIntBuffer());
        for (int round = 0; round < 5; round++) {
            fill(sum, rank + 1);
            Work work = world.async().allReduce(sum, ReduceOp.SUM);
            for (int copies = 0; copies < 20 && !work.isDone(); copies++) {
                assertFilled(other, 0);
            }
            work.await();
            assertFilled(sum, triangle());
        }
    }

    private static ByteBuffer direct(int count) {
        return ByteBuffer.allocateDirect(count * Integer.BYTES).order(ByteOrder.nativeOrder());
    }

    /** Wraps {@link #COUNT} elements through a new NIO object. */
    private static DeviceBuffer view(ByteBuffer memory, int first, boolean typed) {
        ByteBuffer part =
                memory.slice(first * Integer.BYTES, COUNT * Integer.BYTES).order(ByteOrder.nativeOrder());
        return typed ? DeviceBuffer.wrap(part.asIntBuffer()) : DeviceBuffer.wrap(part, DataType.INT32);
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
