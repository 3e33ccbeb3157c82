package io.jccl.contract;

import io.jccl.AsyncCollectives;
import io.jccl.DataType;
import io.jccl.DeviceBuffer;
import io.jccl.Plan;
import io.jccl.ReduceOp;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The allreduces of a group or a plan give the same bits as single calls, whatever bits go in. */
@Tag(Contract.HOST)
final class FusionContract extends Contract {
    /** The longest call that is fused: with a core for each rank, with fewer, and between machines. */
    private static final int[] LIMIT_BYTES = {4 << 10, 32 << 10, 64 << 10};

    /** This many of the longest calls are fused into one. */
    private static final int LONGEST_AT_ONCE = 8;

    private final int seeds = RankMain.has(THOROUGH) ? 6 : 1;

    private record Shape(DataType type, ReduceOp op, int count) {}

    @Test
    void shortCallsOfEveryTypeAndOpInOneGroup() {
        for (int seed = 100 * size; seed < 100 * size + seeds; seed++) {
            Random random = new Random(seed);
            List<Shape> shapes = new ArrayList<>();
            for (DataType type : DataType.values()) {
                for (ReduceOp op : ReduceOp.values()) {
                    for (int most : new int[] {1, 15, 200}) {
                        shapes.add(new Shape(type, op, random.nextInt(most + 1)));
                    }
                }
            }
            Collections.shuffle(shapes, random);
            compareWithSingleCalls(shapes, seed);
        }
    }

    @Test
    void callsAroundTheLimits() {
        for (int seed = 100 * size; seed < 100 * size + seeds; seed++) {
            SplittableRandom random = new SplittableRandom(seed);
            for (int limit : LIMIT_BYTES) {
                DataType type = nth(DataType.values(), random.nextInt());
                ReduceOp op = nth(ReduceOp.values(), random.nextInt());
                int longest = limit / type.bytes();
                // These fill the buffer to its last element, and the calls after them need a second round.
                List<Shape> shapes =
                        new ArrayList<>(Collections.nCopies(LONGEST_AT_ONCE - 1, new Shape(type, op, longest)));
                for (int count : new int[] {longest - 1, longest + 1, 1, 0, 1, random.nextInt(longest)}) {
                    shapes.add(new Shape(type, op, count));
                }
                compareWithSingleCalls(shapes, seed);
            }
        }
    }

    @Test
    void callsThatAreAllEmpty() {
        compareWithSingleCalls(Collections.nCopies(3, new Shape(DataType.FLOAT32, ReduceOp.AVG, 0)), 0);
    }

    private void compareWithSingleCalls(List<Shape> shapes, int seed) {
        SplittableRandom own = new SplittableRandom(1000L * seed + rank);
        List<AllReduce> calls =
                shapes.stream().map(shape -> new AllReduce(shape, own)).toList();
        Consumer<AsyncCollectives> body = group -> calls.forEach(call -> call.addTo(group));
        if ((rank + seed) % 2 == 0) {
            world.async().group(body).await();
        } else {
            try (Plan plan = world.plan(body)) {
                plan.run();
            }
        }
        calls.forEach(call -> call.verify("seed " + seed));
    }

    /**
     * Random bits; zeros, denormals, infinities and NaNs; and numbers near 1, whose sums depend on their order. Every fifth
     * element is a NaN on all ranks, because which of two NaNs survives depends on the order of an instruction's operands.
     */
    private static long drawBits(DataType type, int index, SplittableRandom random) {
        long bits = random.nextLong();
        if (!Elements.isFloat(type)) {
            return bits;
        }
        long fraction = (1L << Elements.fractionBits(type)) - 1;
        long exponent = ((1L << (Byte.SIZE * type.bytes() - 1)) - 1) & ~fraction;
        long sign = bits & ~(exponent | fraction);
        return switch (index % 5 == 4 ? 3 : random.nextInt(10)) {
            case 0 -> sign;
            case 1 -> bits & ~exponent;
            case 2 -> sign | exponent;
            case 3 -> bits | exponent;
            case 4, 5 -> bits;
            default -> (bits & ~exponent) | Elements.encode(type, 1 << random.nextInt(3));
        };
    }

    /** Making one runs it as a single call, whose result it then expects. Each rank picks its own memory. */
    private final class AllReduce {
        private final Shape shape;
        private final Fenced source;
        private final Fenced target;

        AllReduce(Shape shape, SplittableRandom own) {
            this.shape = shape;
            byte[] input = new byte[shape.count() * shape.type().bytes()];
            for (int i = 0; i < shape.count(); i++) {
                Elements.setBits(shape.type(), input, i, drawBits(shape.type(), i, own));
            }
            source = drawMemory(own);
            target = own.nextBoolean() ? source : drawMemory(own);
            source.setImage(0, input);
            source.loadImage();
            target.loadImage();
            byte[] single = new byte[input.length];
            world.allReduce(
                    source.slice(0, shape.count()), DeviceBuffer.wrap(Elements.view(single), shape.type()), shape.op());
            target.setImage(0, single);
        }

        void addTo(AsyncCollectives group) {
            group.allReduce(source.slice(0, shape.count()), target.slice(0, shape.count()), shape.op());
        }

        /** Also frees the memory. */
        void verify(String context) {
            try (source;
                    target) {
                target.assertImage(context + ", " + shape + ": recv", 0);
                source.assertImage(context + ", " + shape + ": send", 0);
            }
        }

        private Fenced drawMemory(SplittableRandom own) {
            return new Fenced(world, nth(Storage.values(), own.nextInt()), shape.type(), shape.count(), 1);
        }
    }
}
