package io.jccl.internal.memory;

import io.jccl.DataType;
import io.jccl.internal.os.Region;

/**
 * Converts host memory between the floating types, a chunk at a time. Every value passes through a {@code double}, which
 * holds each type exactly, and so is rounded only once.
 */
final class FloatConversion {
    private static final int CHUNK = 2048;
    private static final int HALF_FRACTION_BITS = 10;
    private static final int BFLOAT_FRACTION_BITS = 7;
    private static final int DOUBLE_FRACTION_BITS = 52;
    private static final long DOUBLE_INFINITY = 0x7ffL << DOUBLE_FRACTION_BITS;

    private final double[] doubles;
    private final float[] floats;
    private final short[] shorts;

    private FloatConversion(int chunk) {
        doubles = new double[chunk];
        floats = new float[chunk];
        shorts = new short[chunk];
    }

    static boolean isFloating(DataType type) {
        return switch (type) {
            case FLOAT16, BFLOAT16, FLOAT32, FLOAT64 -> true;
            case INT8, UINT8, INT32, UINT32, INT64, UINT64 -> false;
        };
    }

    static void convert(Region source, DataType from, Region target, DataType to) {
        long count = source.bytes() / from.bytes();
        FloatConversion conversion = new FloatConversion((int) Math.min(count, CHUNK));
        Region in = conversion.chunkOf(from);
        Region out = conversion.chunkOf(to);
        for (long done = 0; done < count; done += CHUNK) {
            int length = (int) Math.min(CHUNK, count - done);
            source.copyTo(done * from.bytes(), in, 0, (long) length * from.bytes());
            conversion.widen(from, length);
            conversion.narrow(to, length);
            out.copyTo(0, target, done * to.bytes(), (long) length * to.bytes());
        }
    }

    private Region chunkOf(DataType type) {
        Object array = type == DataType.FLOAT64 ? doubles : type == DataType.FLOAT32 ? floats : shorts;
        return Region.ofArray(array, (long) doubles.length * type.bytes());
    }

    private void widen(DataType from, int length) {
        if (from == DataType.FLOAT32) {
            for (int i = 0; i < length; i++) {
                doubles[i] = floats[i];
            }
        } else if (from == DataType.BFLOAT16) {
            for (int i = 0; i < length; i++) {
                doubles[i] = Float.intBitsToFloat(shorts[i] << 16);
            }
        } else if (from == DataType.FLOAT16) {
            for (int i = 0; i < length; i++) {
                doubles[i] = halfToFloat(shorts[i]);
            }
        }
    }

    private void narrow(DataType to, int length) {
        if (to == DataType.FLOAT32) {
            for (int i = 0; i < length; i++) {
                floats[i] = (float) doubles[i];
            }
        } else if (to == DataType.BFLOAT16) {
            for (int i = 0; i < length; i++) {
                shorts[i] = round(doubles[i], BFLOAT_FRACTION_BITS);
            }
        } else if (to == DataType.FLOAT16) {
            for (int i = 0; i < length; i++) {
                shorts[i] = round(doubles[i], HALF_FRACTION_BITS);
            }
        }
    }

    private static float halfToFloat(short half) {
        int sign = (half & 0x8000) << 16;
        int magnitude = half & 0x7fff;
        if (magnitude < 1 << HALF_FRACTION_BITS) {
            return Float.intBitsToFloat(sign | Float.floatToRawIntBits(magnitude * 0x1p-24f));
        }
        int exponentShift = magnitude >= 0x7c00 ? 255 - 31 : 127 - 15;
        return Float.intBitsToFloat(sign | ((magnitude << 13) + (exponentShift << 23)));
    }

    /** The nearest 16-bit float, ties to even. A carry out of the fraction raises the exponent, at most to infinity's. */
    private static short round(double value, int fractionBits) {
        long bits = Double.doubleToRawLongBits(value);
        int sign = (int) (bits >>> 48) & 0x8000;
        long magnitude = bits & Long.MAX_VALUE;
        int bias = (1 << (14 - fractionBits)) - 1;
        int infinity = (2 * bias + 1) << fractionBits;
        if (magnitude > DOUBLE_INFINITY) {
            return (short) (sign | infinity | (1 << (fractionBits - 1)));
        }
        int exponent = (int) (magnitude >>> DOUBLE_FRACTION_BITS) - Double.MAX_EXPONENT + bias;
        long fraction = magnitude & ((1L << DOUBLE_FRACTION_BITS) - 1);
        // A subnormal result keeps the leading one among its digits, and drops more of the others.
        long exact = ((long) Math.max(1, exponent) << DOUBLE_FRACTION_BITS) | fraction;
        int dropped = Math.min(DOUBLE_FRACTION_BITS - fractionBits + Math.max(0, 1 - exponent), Long.SIZE - 2);
        long rounded = (exact + (1L << (dropped - 1)) - 1 + ((exact >>> dropped) & 1)) >>> dropped;
        return (short) (sign | Math.min(rounded, infinity));
    }
}
