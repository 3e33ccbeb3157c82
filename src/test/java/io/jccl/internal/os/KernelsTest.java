package io.jccl.internal.os;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.fail;

import io.jccl.DataType;
import io.jccl.ReduceOp;
import io.jccl.internal.os.Kernels.InstructionSet;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Holds the scalar kernels to {@link ElementModel}, and each vector kernel that this CPU can run to the scalar one. */
class KernelsTest {
    private static final long SEED = 0x6a63636cL;
    private static final int[] DIVISORS = {1, 2, 3, 7, 200, 1000};

    /** Each side of every size that a step of four vectors has. */
    private static final int[] LENGTHS = {
        0, 1, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 129, 255, 256, 257
    };

    record Variant(DataType type, ReduceOp op, int widths) {
        DataType from() {
            return widths == Kernels.WIDE_SOURCES ? DataType.FLOAT32 : type;
        }

        DataType to() {
            return widths == Kernels.WIDE_TARGETS ? DataType.FLOAT32 : type;
        }
    }

    @BeforeAll
    static void load() {
        NativeLibrary.load();
    }

    static Stream<Variant> variants() {
        List<Variant> variants = new ArrayList<>();
        for (DataType type : DataType.values()) {
            for (ReduceOp op : ReduceOp.values()) {
                variants.add(new Variant(type, op, 0));
                if (type.bytes() == 2) {
                    variants.add(new Variant(type, op, Kernels.WIDE_SOURCES));
                    variants.add(new Variant(type, op, Kernels.WIDE_TARGETS));
                }
            }
        }
        return variants.stream();
    }

    static Stream<Variant> variantsFrom16Bits() {
        return variants().filter(variant -> variant.from().bytes() == 2);
    }

    @Test
    void theInstructionSetsAreThoseThatLinuxReports() throws IOException {
        List<String> flags = List.of(Files.readString(Path.of("/proc/cpuinfo")).split("\\s+", -1));
        List<InstructionSet> expected = new ArrayList<>(List.of(InstructionSet.SCALAR));
        if (flags.contains("avx2")) {
            expected.add(InstructionSet.AVX2);
        }
        if (flags.containsAll(List.of("avx512bw", "avx512dq"))) {
            expected.add(InstructionSet.AVX512);
        }
        if (flags.contains("asimd")) {
            expected.add(InstructionSet.NEON);
        }
        assertThat(supported()).isEqualTo(expected);
        assertThat(Kernels.best()).isEqualTo(expected.get(expected.size() - 1));
    }

    @ParameterizedTest
    @MethodSource("variants")
    void randomOperandsAgree(Variant variant) {
        SplittableRandom random = new SplittableRandom(SEED + variant.toString().hashCode());
        for (int length : LENGTHS) {
            verifyRandom(variant, length, random.nextInt(1, 7), random.nextInt(1, 4), random);
        }
        // Two sources with one or two targets have loops of their own.
        for (int sources : new int[] {1, 2, 3, 9}) {
            for (int targets = 1; targets <= 3; targets++) {
                verifyRandom(variant, random.nextInt(512, 800), sources, targets, random);
            }
        }
    }

    @ParameterizedTest
    @MethodSource("variantsFrom16Bits")
    void every16BitPatternAgrees(Variant variant) {
        long[] patterns = LongStream.range(0, 1 << 16).toArray();
        // An odd multiplier permutes them.
        long[] partners =
                Arrays.stream(patterns).map(bits -> bits * 40503 & 0xffff).toArray();
        SplittableRandom random = new SplittableRandom(SEED);
        int divisor = variant.op() == ReduceOp.AVG ? 3 : 1;
        verify(variant, new long[][] {patterns}, 1, divisor, random);
        verify(variant, new long[][] {patterns, partners}, 1, divisor, random);
    }

    @ParameterizedTest
    @EnumSource(names = {"FLOAT16", "BFLOAT16"})
    void roundingIsToNearestEvenAtEveryMidpoint(DataType type) {
        long[] floats = IntStream.range(0, 1 << 16)
                .filter(bits -> Double.isFinite(ElementModel.value(type, bits)))
                .mapToLong(bits -> {
                    // Overflow begins half a gap beyond the largest finite value.
                    double value = ElementModel.value(type, bits);
                    double above = ElementModel.value(type, bits + 1);
                    double gap = Double.isFinite(above) ? above - value : value - ElementModel.value(type, bits - 1);
                    return ElementModel.bits(DataType.FLOAT32, value + gap / 2);
                })
                .flatMap(middle -> LongStream.of(middle - 1, middle, middle + 1))
                .toArray();
        Variant narrowing = new Variant(type, ReduceOp.SUM, Kernels.WIDE_SOURCES);
        verify(narrowing, new long[][] {floats}, 1, 1, new SplittableRandom(SEED));
    }

    @Test
    void theModelKnowsThePublishedEncodings() {
        assertThat(Stream.of(1.0, -2.0, 65504.0, 65520.0, 0x1p-24, 0x1p-25, 2049.0, 2051.0)
                        .map(value -> ElementModel.bits(DataType.FLOAT16, value)))
                .containsExactly(0x3c00L, 0xc000L, 0x7bffL, 0x7c00L, 1L, 0L, 0x6800L, 0x6802L);
        assertThat(Stream.of(1.0, -2.0, Math.PI, 257.0, 259.0, 0x1p-133)
                        .map(value -> ElementModel.bits(DataType.BFLOAT16, value)))
                .containsExactly(0x3f80L, 0xc000L, 0x4049L, 0x4380L, 0x4382L, 1L);
    }

    @Test
    void aSourceAndATargetMayLieInJavaArrays() {
        int count = 300;
        int[] source = IntStream.range(0, count + 2).toArray();
        int[] target = new int[count + 2];
        Region sourceRegion = Region.ofArray(source, source.length * 4L);
        Operand hundreds = new Operand(DataType.INT32, count, 0);
        hundreds.write(LongStream.generate(() -> 100).limit(count).toArray());
        long sum = Kernels.find(Kernels.best(), DataType.INT32, ReduceOp.SUM, 0);
        Kernels kernels = new Kernels(3);

        for (Region into : List.of(Region.ofArray(target, target.length * 4L), sourceRegion)) {
            kernels.addSource(hundreds.address());
            kernels.addSource(sourceRegion, Integer.BYTES);
            kernels.addTarget(into, Integer.BYTES);
            kernels.run(sum, count, 1);
        }

        int[] expected = IntStream.range(100, 100 + count + 2).toArray();
        expected[0] = 0;
        expected[count + 1] = 0;
        assertThat(target).isEqualTo(expected);
        expected[count + 1] = count + 1;
        assertThat(source).isEqualTo(expected);
        assertThat(hundreds.read()).containsOnly(100);
    }

    private static List<InstructionSet> supported() {
        return Stream.of(InstructionSet.values()).filter(Kernels::isSupported).toList();
    }

    private static void verifyRandom(Variant variant, int length, int sources, int targets, SplittableRandom random) {
        long[][] inputs = new long[sources][length];
        for (long[] input : inputs) {
            Arrays.setAll(input, i -> ElementModel.random(variant.from(), random));
        }
        int divisor = variant.op() == ReduceOp.AVG ? DIVISORS[random.nextInt(DIVISORS.length)] : 1;
        verify(variant, inputs, targets, divisor, random);
    }

    private static void verify(Variant variant, long[][] inputs, int targets, int divisor, SplittableRandom random) {
        long[] expected = new long[inputs[0].length];
        Arrays.setAll(
                expected,
                i -> ElementModel.reduce(variant.from(), variant.to(), variant.op(), column(inputs, i), divisor));
        long seed = random.nextLong();
        for (InstructionSet set : supported()) {
            List<long[]> outputs = run(set, variant, inputs, targets, divisor, new SplittableRandom(seed));
            for (long[] output : outputs) {
                for (int i = 0; i < expected.length; i++) {
                    if (!ElementModel.same(variant.to(), output[i], expected[i])) {
                        fail(
                                "%s, divisor %d, element %d of %d: %s gave %#x, not %#x",
                                set,
                                divisor,
                                i,
                                expected.length,
                                Arrays.stream(column(inputs, i))
                                        .mapToObj(Long::toHexString)
                                        .toList(),
                                output[i],
                                expected[i]);
                    }
                }
            }
            if (set == InstructionSet.SCALAR) {
                expected = outputs.get(0);
            }
        }
    }

    /** Runs a kernel at random alignments, half of the time with a target that is also a source. */
    private static List<long[]> run(
            InstructionSet set,
            Variant variant,
            long[][] inputs,
            int targetCount,
            int divisor,
            SplittableRandom random) {
        int length = inputs[0].length;
        Kernels kernels = new Kernels(inputs.length + targetCount);
        List<Operand> sources = new ArrayList<>();
        for (long[] input : inputs) {
            Operand source = new Operand(variant.from(), length, random.nextInt(64));
            source.write(input);
            kernels.addSource(source.address());
            sources.add(source);
        }
        List<Operand> targets = new ArrayList<>();
        for (int t = 0; t < targetCount; t++) {
            targets.add(new Operand(variant.to(), length, random.nextInt(64)));
        }
        if (variant.widths() == 0 && random.nextBoolean()) {
            targets.set(random.nextInt(targetCount), sources.get(random.nextInt(sources.size())));
        }
        targets.forEach(target -> kernels.addTarget(target.address()));

        kernels.run(Kernels.find(set, variant.type(), variant.op(), variant.widths()), length, divisor);

        for (int s = 0; s < inputs.length; s++) {
            if (!targets.contains(sources.get(s))
                    && !Arrays.equals(sources.get(s).read(), inputs[s])) {
                fail("%s changed source %d", set, s);
            }
        }
        return targets.stream().map(Operand::read).toList();
    }

    private static long[] column(long[][] inputs, int index) {
        long[] column = new long[inputs.length];
        Arrays.setAll(column, source -> inputs[source][index]);
        return column;
    }

    /** Little-endian elements in native memory, between margins that no kernel may touch. */
    private static final class Operand {
        private static final int MARGIN_BYTES = 256;
        private static final byte UNTOUCHED = 0x5a;

        private final int width;
        private final int length;
        private final int start;
        private final ByteBuffer memory;

        Operand(DataType type, int length, int misalignment) {
            this.length = length;
            width = type.bytes();
            start = MARGIN_BYTES + misalignment;
            byte[] filler = new byte[start + length * width + MARGIN_BYTES];
            Arrays.fill(filler, UNTOUCHED);
            memory = ByteBuffer.allocateDirect(filler.length).put(filler);
        }

        long address() {
            return Memory.addressOf(memory) + start;
        }

        void write(long[] elements) {
            for (int i = 0; i < length * width; i++) {
                memory.put(start + i, (byte) (elements[i / width] >>> (i % width * Byte.SIZE)));
            }
        }

        long[] read() {
            long[] elements = new long[length];
            for (int i = -start; i < memory.capacity() - start; i++) {
                byte each = memory.get(start + i);
                if (i >= 0 && i < length * width) {
                    elements[i / width] |= Byte.toUnsignedLong(each) << (i % width * Byte.SIZE);
                } else if (each != UNTOUCHED) {
                    fail("byte %d was written, outside an operand of %d bytes", i, length * width);
                }
            }
            return elements;
        }
    }
}
