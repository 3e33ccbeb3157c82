package io.jccl.contract;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.DataType;
import io.jccl.DeviceBuffer;
import io.jccl.Plan;
import io.jccl.ReduceOp;
import io.jccl.Work;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.function.IntToLongFunction;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What is particular to calls with an array of counts. {@link CollectivesContract} has their types, ops and lengths. */
final class UnevenContract extends Contract {
    /** More than one chunk between two machines. */
    private static final int LONG = 150_001;

    @Test
    void oneRankHasEverything() {
        for (int owner : new int[] {0, size - 1}) {
            for (Storage storage : new Storage[] {Storage.ALLOCATED, Storage.ARRAY}) {
                roundTrip(counts(peer -> peer == owner ? LONG : 0), storage, size / 2);
            }
        }
    }

    @Test
    void tinyBlocksBesideALongOne() {
        roundTrip(counts(peer -> peer == size / 2 ? LONG : peer + 1), Storage.ALLOCATED, 0);
        roundTrip(counts(peer -> peer == size / 2 ? LONG : peer + 1), Storage.ARRAY, size - 1);
    }

    @Test
    void countsThatChangeWithEveryCall() {
        SplittableRandom random = new SplittableRandom(size);
        for (int round = 0; round < 6; round++) {
            long[] counts = world.allGatherLong(random.longs(size, 0, 20).toArray()[rank]);
            roundTrip(counts, nth(Storage.values(), round + rank), round % size);
        }
    }

    @Test
    void equalCountsAreValid() {
        roundTrip(counts(peer -> 7), Storage.ALLOCATED, 0);
    }

    @Test
    void otherRanksArgumentsForTheRootAreIgnored() {
        int[] all = new int[triangle()];
        long[] counts = rank == 0 ? counts(peer -> peer + 1) : new long[] {-1};
        DeviceBuffer whole = rank == 0 ? DeviceBuffer.wrap(all) : DeviceBuffer.wrap(new double[1]);
        int[] back = new int[rank + 1];

        world.gather(DeviceBuffer.wrap(block(counts(peer -> peer + 1), rank)), whole, counts, 0);
        world.scatter(whole, counts, DeviceBuffer.wrap(back), 0);

        assertThat(back).isEqualTo(block(counts(peer -> peer + 1), rank));
    }

    @Test
    void laterChangesToTheCountsAreNotSeen() {
        long[] counts = counts(peer -> peer + 1);
        int[] own = block(counts, rank);
        int[][] results = {new int[triangle()], new int[triangle()], new int[own.length], new int[own.length]};
        DeviceBuffer numbers = DeviceBuffer.wrap(IntStream.range(0, triangle()).toArray());
        try (Plan plan = world.plan(calls -> {
            calls.allGather(DeviceBuffer.wrap(own), DeviceBuffer.wrap(results[0]), counts);
            calls.scatter(numbers, counts, DeviceBuffer.wrap(results[2]), 0);
        })) {
            Work group = world.async().group(calls -> {
                calls.gather(DeviceBuffer.wrap(own), DeviceBuffer.wrap(results[1]), counts, 0);
                calls.reduceScatter(numbers, counts, DeviceBuffer.wrap(results[3]), ReduceOp.MAX);
                Arrays.fill(counts, 0);
            });
            plan.run();
            group.await();
        }
        assertThat(results[0]).isEqualTo(ints(numbers));
        assertThat(results[1]).isEqualTo(rank == 0 ? ints(numbers) : new int[triangle()]);
        assertThat(results[2]).isEqualTo(own);
        assertThat(results[3]).isEqualTo(own);
    }

    /** The inputs are such that sums round, so another order of the ranks would show. */
    @Test
    @Tag(HOST)
    void anElementsSumHasTheSameBitsAsInEvenBlocks() {
        for (DataType type : new DataType[] {DataType.FLOAT32, DataType.BFLOAT16}) {
            for (int count : new int[] {5, 20_000}) {
                try (DeviceBuffer send = world.allocate(type, (long) count * size)) {
                    double[] noise = new SplittableRandom(rank)
                            .doubles(send.count(), -1, 1)
                            .toArray();
                    send.convertFrom(DeviceBuffer.wrap(noise));
                    DeviceBuffer even = zeros(type, count);
                    world.reduceScatter(send, even, ReduceOp.SUM);
                    DeviceBuffer allEven = zeros(type, send.count());
                    world.allGather(even, allEven);

                    assertThat(reduceAndGather(send, counts(peer -> count))).isEqualTo(bits(allEven));
                    long[] shifted = counts(peer -> peer == 0 ? count + 3L * (size - 1) : count - 3);
                    assertThat(reduceAndGather(send, shifted)).isEqualTo(bits(allEven));
                }
            }
        }
    }

    @Test
    void singleValuesArriveInRankOrderWithAllTheirBits() {
        assertThat(world.allGatherLong(Long.MIN_VALUE + rank)).isEqualTo(counts(peer -> Long.MIN_VALUE + peer));
        double[] values = {-0.0, Double.longBitsToDouble(0x7ff8_0000_0000_0123L), Double.MIN_VALUE, 0.1, -1e300};
        double[] first = world.allGatherDouble(values[rank % values.length]);
        double[] second = world.allGatherDouble(rank);
        assertThat(Arrays.stream(first).mapToLong(Double::doubleToRawLongBits).toArray())
                .isEqualTo(counts(peer -> Double.doubleToRawLongBits(values[peer % values.length])));
        assertThat(second).isEqualTo(IntStream.range(0, size).asDoubleStream().toArray());
    }

    /** Passes the numbers from 0 on through each of the four calls. */
    private void roundTrip(long[] counts, Storage storage, int root) {
        int[] numbers = IntStream.range(0, (int) LongStream.of(counts).sum()).toArray();
        int[] mine = block(counts, rank);
        Storage.Made allMemory = storage.make(world, DataType.INT32, numbers.length);
        Storage.Made ownMemory = storage.make(world, DataType.INT32, mine.length);
        DeviceBuffer all = allMemory.buffer();
        DeviceBuffer own = ownMemory.buffer();

        own.copyFrom(mine);
        world.gather(own, all, counts, root);
        fill(own, -1);
        world.scatter(all, counts, own, root);
        assertThat(Arrays.mismatch(ints(own), mine))
                .as("after gather and scatter")
                .isEqualTo(-1);

        fill(all, -1);
        world.allGather(own, all, counts);
        assertThat(Arrays.mismatch(ints(all), numbers)).as("after allGather").isEqualTo(-1);

        world.reduceScatter(all, counts, own, ReduceOp.SUM);
        int[] sums = IntStream.of(mine).map(number -> number * size).toArray();
        assertThat(Arrays.mismatch(ints(own), sums)).as("after reduceScatter").isEqualTo(-1);

        allMemory.free().run();
        ownMemory.free().run();
    }

    private ByteBuffer reduceAndGather(DeviceBuffer send, long[] counts) {
        DeviceBuffer own = zeros(send.type(), counts[rank]);
        DeviceBuffer all = zeros(send.type(), send.count());
        world.reduceScatter(send, counts, own, ReduceOp.SUM);
        world.allGather(own, all, counts);
        return bits(all);
    }

    private long[] counts(IntToLongFunction ofRank) {
        return IntStream.range(0, size).mapToLong(ofRank).toArray();
    }

    /** A rank's block of the numbers from 0 on. */
    private static int[] block(long[] counts, int owner) {
        int start = (int) Arrays.stream(counts, 0, owner).sum();
        return IntStream.range(start, start + (int) counts[owner]).toArray();
    }

    private static DeviceBuffer zeros(DataType type, long count) {
        return DeviceBuffer.wrap(Elements.view(new byte[(int) count * type.bytes()]), type);
    }

    private static ByteBuffer bits(DeviceBuffer buffer) {
        ByteBuffer bits =
                Elements.view(new byte[(int) buffer.count() * buffer.type().bytes()]);
        buffer.copyTo(bits);
        return bits;
    }
}
