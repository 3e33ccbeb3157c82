package io.jccl.internal.os;

import io.jccl.DataType;
import io.jccl.ReduceOp;
import java.math.BigInteger;
import java.util.Arrays;
import java.util.SplittableRandom;

/**
 * What the kernels should compute, by other means than theirs: big integers, and a search for the nearest 16-bit float
 * where they shift bits. An element is its bits, in the low end of a long.
 */
final class ElementModel {
    private static final HalfFormat FLOAT16 = new HalfFormat(10, 15);
    private static final HalfFormat BFLOAT16 = new HalfFormat(7, 127);

    private static final double[] AWKWARD = {
        0.0,
        1.0,
        Double.NaN,
        Double.POSITIVE_INFINITY,
        65504,
        0x1p-14,
        0x1p-24,
        0x1p-133,
        0x1.fep127,
        Float.MAX_VALUE,
        Float.MIN_NORMAL,
        Float.MIN_VALUE,
        Double.MAX_VALUE,
        Double.MIN_NORMAL,
        Double.MIN_VALUE
    };

    private ElementModel() {}

    /** Reduces one element of each source in order. The types differ only if one is float32 and the other 16-bit. */
    static long reduce(DataType from, DataType to, ReduceOp op, long[] sources, int divisor) {
        if (!isFloat(from)) {
            return reduceIntegers(from, op, sources, divisor);
        }
        double result = value(from, sources[0]);
        for (int s = 1; s < sources.length; s++) {
            double next = value(from, sources[s]);
            result = accumulated(
                    from,
                    switch (op) {
                        case SUM, AVG -> result + next;
                        case PROD -> result * next;
                        case MIN -> Double.isNaN(result) || next < result ? next : result;
                        case MAX -> Double.isNaN(result) || next > result ? next : result;
                    });
        }
        return bits(to, accumulated(from, result / divisor));
    }

    /** Equal bits, or two NaNs: which payload survives is up to the CPU. */
    static boolean same(DataType type, long a, long b) {
        return a == b || (isFloat(type) && Double.isNaN(value(type, a)) && Double.isNaN(value(type, b)));
    }

    /** Any bits, a value near 1, or a limit of the type. */
    static long random(DataType type, SplittableRandom random) {
        long mask = mask(type);
        int kind = random.nextInt(8);
        if (!isFloat(type)) {
            long nearLimit = (random.nextBoolean() ? 0 : mask >>> 1) + random.nextInt(-3, 4);
            return (kind < 3 ? nearLimit : random.nextLong()) & mask;
        }
        double magnitude = kind == 0
                ? AWKWARD[random.nextInt(AWKWARD.length)]
                : kind < 3 ? value(type, random.nextLong() & mask) : random.nextDouble(0.25, 4);
        return bits(type, random.nextBoolean() ? magnitude : -magnitude);
    }

    static double value(DataType type, long bits) {
        return switch (type) {
            case FLOAT16 -> FLOAT16.value((int) bits);
            case BFLOAT16 -> BFLOAT16.value((int) bits);
            case FLOAT32 -> Float.intBitsToFloat((int) bits);
            case FLOAT64 -> Double.longBitsToDouble(bits);
            default -> throw new IllegalArgumentException(type + " is not a float");
        };
    }

    static long bits(DataType type, double value) {
        return switch (type) {
            case FLOAT16 -> FLOAT16.nearest(value);
            case BFLOAT16 -> BFLOAT16.nearest(value);
            case FLOAT32 -> Integer.toUnsignedLong(Float.floatToIntBits((float) value));
            case FLOAT64 -> Double.doubleToLongBits(value);
            default -> throw new IllegalArgumentException(type + " is not a float");
        };
    }

    /** A double has over twice a float's digits, so rounding one operation's result twice is as good as once. */
    private static double accumulated(DataType type, double value) {
        return type == DataType.FLOAT64 ? value : (double) (float) value;
    }

    private static long reduceIntegers(DataType type, ReduceOp op, long[] sources, int divisor) {
        BigInteger result = integer(type, sources[0]);
        for (int s = 1; s < sources.length; s++) {
            BigInteger next = integer(type, sources[s]);
            result = switch (op) {
                case SUM, AVG -> result.add(next);
                case PROD -> result.multiply(next);
                case MIN -> result.min(next);
                case MAX -> result.max(next);
            };
        }
        BigInteger wrapped = integer(type, result.longValue());
        return wrapped.divide(BigInteger.valueOf(divisor)).longValue() & mask(type);
    }

    private static BigInteger integer(DataType type, long bits) {
        int width = Byte.SIZE * type.bytes();
        BigInteger range = BigInteger.ONE.shiftLeft(width);
        BigInteger unsigned = BigInteger.valueOf(bits).mod(range);
        return type.name().startsWith("INT") && unsigned.testBit(width - 1) ? unsigned.subtract(range) : unsigned;
    }

    private static boolean isFloat(DataType type) {
        return type.name().contains("FLOAT");
    }

    private static long mask(DataType type) {
        return -1L >>> (Long.SIZE - Byte.SIZE * type.bytes());
    }

    /** A 16-bit float, as the ascending table of its magnitudes. The last stands where infinity would if finite. */
    private static final class HalfFormat {
        private static final int SIGN = 0x8000;

        private final double[] magnitudes;
        private final int infinity;

        HalfFormat(int fractionBits, int bias) {
            int perExponent = 1 << fractionBits;
            infinity = SIGN - perExponent;
            magnitudes = new double[infinity + 1];
            Arrays.setAll(magnitudes, bits -> {
                int exponent = bits / perExponent;
                double fraction = (double) (bits % perExponent) / perExponent;
                return exponent == 0 ? Math.scalb(fraction, 1 - bias) : Math.scalb(1 + fraction, exponent - bias);
            });
        }

        double value(int bits) {
            int index = bits % SIGN;
            double magnitude =
                    index < infinity ? magnitudes[index] : index == infinity ? Double.POSITIVE_INFINITY : Double.NaN;
            return bits >= SIGN ? -magnitude : magnitude;
        }

        int nearest(double value) {
            if (Double.isNaN(value)) {
                return SIGN - 1;
            }
            double magnitude = Math.min(Math.abs(value), magnitudes[infinity]);
            int index = Arrays.binarySearch(magnitudes, magnitude);
            if (index < 0) {
                int above = -index - 1;
                double middle = (magnitudes[above - 1] + magnitudes[above]) / 2;
                index = magnitude > middle || (magnitude == middle && above % 2 == 0) ? above : above - 1;
            }
            return Math.copySign(1, value) < 0 ? SIGN + index : index;
        }
    }
}
