package io.jccl.contract;

import io.jccl.DataType;
import io.jccl.ReduceOp;
import java.util.List;
import java.util.SortedSet;
import java.util.SplittableRandom;
import java.util.TreeSet;
import org.junit.jupiter.api.Test;

/** Every collective over types, ops, roots, placements, kinds of memory and lengths. */
final class CollectivesContract extends Contract {
    /** Several vectors of any type, and a tail. */
    private static final int SHORT = 261;

    /** Enough for buffers to be lent, staged on the GPU, and cut into slices between machines. */
    private static final int LONG_BYTES = 136 << 10;

    private static final int SWEPT_BYTES = 4 << 20;
    private static final boolean[] BOTH = {false, true};

    private final boolean thorough = RankMain.has(THOROUGH);

    @Test
    void everyTypeAndOpInPlaceAndOutOfPlace() {
        for (Collective kind : Collective.values()) {
            for (DataType type : DataType.values()) {
                for (ReduceOp op : kind.reduces() ? ReduceOp.values() : new ReduceOp[] {ReduceOp.SUM}) {
                    new Trial(world, kind, SHORT).of(type, op).run();
                    if (kind.worksInPlace()) {
                        new Trial(world, kind, SHORT).of(type, op).inPlace(true).run();
                    }
                }
            }
        }
    }

    @Test
    void everyTypeAndOpInLongReductions() {
        Collective[] kinds = {Collective.ALL_REDUCE, Collective.REDUCE, Collective.REDUCE_SCATTER};
        int turn = size;
        for (DataType type : DataType.values()) {
            for (ReduceOp op : ReduceOp.values()) {
                Collective kind = kinds[++turn % 3];
                new Trial(world, kind, longCount(kind, type))
                        .of(type, op)
                        .in(turn % 2 == 0 ? Storage.ALLOCATED : Storage.ARRAY)
                        .inPlace(turn % 4 < 2)
                        .run();
            }
        }
    }

    @Test
    void everyRoot() {
        for (Collective kind : Collective.values()) {
            for (int root = 0; root < size && kind.hasRoot(); root++) {
                for (boolean inPlace : BOTH) {
                    new Trial(world, kind, 5).root(root).inPlace(inPlace).run();
                    new Trial(world, kind, longCount(kind, DataType.INT32))
                            .root(root)
                            .inPlace(inPlace)
                            .in(inPlace ? Storage.ALLOCATED : Storage.ARRAY)
                            .run();
                }
            }
        }
    }

    @Test
    void everyKindOfMemory() {
        int turn = 0;
        for (Collective kind : Collective.values()) {
            for (Storage storage : Storage.values()) {
                DataType type = nth(DataType.values(), turn++);
                for (boolean inPlace : BOTH) {
                    new Trial(world, kind, SHORT)
                            .of(type, ReduceOp.SUM)
                            .in(storage)
                            .inPlace(inPlace)
                            .run();
                }
                new Trial(world, kind, longCount(kind, type))
                        .of(type, ReduceOp.MAX)
                        .in(storage)
                        .inPlace(turn % 4 < 2)
                        .run();
            }
        }
    }

    @Test
    void ranksDifferInMemoryAndPlacement() {
        for (Collective kind : Collective.values()) {
            int count = longCount(kind, DataType.INT32);
            for (int odd = 0; odd < size; odd++) {
                new Trial(world, kind, count)
                        .in(Storage.ALLOCATED, rank == odd ? Storage.ARRAY : Storage.ALLOCATED)
                        .inPlace((rank + odd) % 2 == 1)
                        .run();
            }
            for (int length : new int[] {3, count}) {
                new Trial(world, kind, length)
                        .in(nth(Storage.values(), rank + length), nth(Storage.values(), 2 * rank + length + 1))
                        .run();
            }
        }
    }

    @Test
    void emptyCallsAndThenOneElement() {
        for (Collective kind : Collective.values()) {
            for (Storage storage : new Storage[] {Storage.ALLOCATED, Storage.ARRAY}) {
                new Trial(world, kind, 0).in(storage).run();
                new Trial(world, kind, 0).in(storage).inPlace(true).run();
                new Trial(world, kind, 1).in(storage).run();
            }
        }
    }

    /** A thorough job tries each length with every call and both paths; the others take turns. */
    @Test
    void lengthsAroundEveryBoundary() {
        DataType[] types = {DataType.INT8, DataType.FLOAT32, DataType.BFLOAT16, DataType.INT64};
        SplittableRandom random = new SplittableRandom(
                size + (onNccl ? 100 : 0) + 10L * world.allReduceLong(world.localSize(), ReduceOp.SUM));
        for (int boundary : boundaries()) {
            int oneIn = (thorough ? 1 : 5) * (boundary > 256 << 10 ? 3 : 1);
            for (Collective kind : Collective.values()) {
                for (Storage storage : new Storage[] {Storage.ALLOCATED, Storage.ARRAY}) {
                    boolean fits = (long) boundary * (kind.hasBlocks() ? size : 1) <= SWEPT_BYTES;
                    DataType type = types[random.nextInt(types.length)];
                    for (int step = -1; step <= 1; step++) {
                        if (fits && random.nextInt(oneIn) == 0) {
                            new Trial(world, kind, Math.max(0, boundary / type.bytes() + step))
                                    .of(type, ReduceOp.SUM)
                                    .root(random.nextInt(size))
                                    .in(storage)
                                    .inPlace(random.nextBoolean())
                                    .run();
                        }
                    }
                }
            }
        }
    }

    /** Longer than any chunk, between as many machines as there are ranks. */
    @Test
    void severalOfTheLongestChunks() {
        int bytes = (size + 1) * (thorough ? 2 << 20 : 1 << 20);
        for (Collective kind : List.of(
                Collective.ALL_REDUCE, Collective.REDUCE_SCATTER, Collective.BROADCAST, Collective.ALL_GATHER)) {
            new Trial(world, kind, bytes / 2 / (kind.hasBlocks() ? size : 1) + 1)
                    .of(DataType.FLOAT16, ReduceOp.SUM)
                    .in(Storage.ARRAY)
                    .inPlace(true)
                    .run();
        }
    }

    /** Sizes in bytes: powers of two, each rank's share of them, and the most that rides beside a flag. */
    private SortedSet<Integer> boundaries() {
        SortedSet<Integer> boundaries = new TreeSet<>(List.of(40, 48));
        for (int bytes = 8; bytes <= SWEPT_BYTES; bytes *= 2) {
            boundaries.add(bytes);
            if (bytes >= 4096) {
                boundaries.add(bytes / size);
            }
        }
        return boundaries;
    }

    private int longCount(Collective kind, DataType type) {
        return LONG_BYTES / type.bytes() / (kind.hasBlocks() ? size : 1) + 1;
    }
}
