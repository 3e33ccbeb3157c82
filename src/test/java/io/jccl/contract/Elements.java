package io.jccl.contract;

import io.jccl.DataType;
import io.jccl.ReduceOp;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;

/** Reads, writes and reduces elements in byte arrays, by the documented rules and with none of JCCL's code. */
final class Elements {
    private Elements() {}

    static boolean isFloat(DataType type) {
        return type.name().contains("FLOAT");
    }

    static ByteBuffer view(byte[] bytes) {
        return ByteBuffer.wrap(bytes).order(ByteOrder.nativeOrder());
    }

    /** An element's bits, extended by its sign only if the type is a signed integer. */
    static long bits(DataType type, byte[] bytes, int index) {
        long bits = 0;
        for (int i = type.bytes() - 1; i >= 0; i--) {
            bits = bits << 8 | (bytes[index * type.bytes() + i] & 0xff);
        }
        return wrap(type, bits);
    }

    static void setBits(DataType type, byte[] bytes, int index, long bits) {
        for (int i = 0; i < type.bytes(); i++) {
            bytes[index * type.bytes() + i] = (byte) (bits >> (8 * i));
        }
    }

    static double value(DataType type, byte[] bytes, int index) {
        long bits = bits(type, bytes, index);
        return switch (type) {
            case FLOAT16, BFLOAT16 -> decodeShort(bits, fractionBits(type));
            case FLOAT32 -> Float.intBitsToFloat((int) bits);
            case FLOAT64 -> Double.longBitsToDouble(bits);
            default -> (double) bits;
        };
    }

    /** The bits of the element nearest to a value. */
    static long encode(DataType type, double value) {
        return switch (type) {
            case FLOAT16, BFLOAT16 -> encodeShort(value, fractionBits(type));
            case FLOAT32 -> Float.floatToIntBits((float) value);
            case FLOAT64 -> Double.doubleToLongBits(value);
            default -> (long) value;
        };
    }

    static int fractionBits(DataType type) {
        return switch (type) {
            case BFLOAT16 -> 7;
            case FLOAT16 -> 10;
            case FLOAT32 -> 23;
            default -> 52;
        };
    }

    static String describe(DataType type, byte[] bytes, int index) {
        long bits = bits(type, bytes, index);
        return isFloat(type) ? value(type, bytes, index) + " (0x" + Long.toHexString(bits) + ")" : String.valueOf(bits);
    }

    /** Combines the ranks' elements. Floats are combined as doubles and rounded once. */
    static byte[] reduce(DataType type, ReduceOp op, List<byte[]> inputs) {
        byte[] result = new byte[inputs.get(0).length];
        boolean floats = isFloat(type);
        for (int i = 0; i < result.length / type.bytes(); i++) {
            setBits(type, result, i, floats ? reduceFloats(type, op, inputs, i) : reduceIntegers(type, op, inputs, i));
        }
        return result;
    }

    private static long reduceFloats(DataType type, ReduceOp op, List<byte[]> inputs, int index) {
        double result = value(type, inputs.get(0), index);
        for (int rank = 1; rank < inputs.size(); rank++) {
            double next = value(type, inputs.get(rank), index);
            result = switch (op) {
                case SUM, AVG -> result + next;
                case PROD -> result * next;
                case MIN -> Math.min(result, next);
                case MAX -> Math.max(result, next);
            };
        }
        return encode(type, op == ReduceOp.AVG ? result / inputs.size() : result);
    }

    private static long reduceIntegers(DataType type, ReduceOp op, List<byte[]> inputs, int index) {
        long result = bits(type, inputs.get(0), index);
        for (int rank = 1; rank < inputs.size(); rank++) {
            long next = bits(type, inputs.get(rank), index);
            boolean less = isSigned(type) ? next < result : Long.compareUnsigned(next, result) < 0;
            result = switch (op) {
                case SUM, AVG -> wrap(type, result + next);
                case PROD -> wrap(type, result * next);
                case MIN -> less ? next : result;
                case MAX -> less ? result : next;
            };
        }
        if (op != ReduceOp.AVG) {
            return result;
        }
        return isSigned(type) ? result / inputs.size() : Long.divideUnsigned(result, inputs.size());
    }

    private static boolean isSigned(DataType type) {
        return type == DataType.INT8 || type == DataType.INT32 || type == DataType.INT64;
    }

    private static long wrap(DataType type, long bits) {
        int spare = Long.SIZE - Byte.SIZE * type.bytes();
        return isSigned(type) ? bits << spare >> spare : bits << spare >>> spare;
    }

    private static double decodeShort(long bits, int fractionBits) {
        int bias = (1 << (14 - fractionBits)) - 1;
        int exponent = (int) (bits & 0x7fff) >> fractionBits;
        int fraction = (int) bits & ((1 << fractionBits) - 1);
        double magnitude;
        if (exponent == 2 * bias + 1) {
            magnitude = fraction == 0 ? Double.POSITIVE_INFINITY : Double.NaN;
        } else {
            int significand = exponent == 0 ? fraction : fraction + (1 << fractionBits);
            magnitude = Math.scalb((double) significand, Math.max(1, exponent) - bias - fractionBits);
        }
        return bits >= 0x8000 ? -magnitude : magnitude;
    }

    /** Takes NaN, or a value within the type's range. */
    private static long encodeShort(double value, int fractionBits) {
        if (Double.isNaN(value)) {
            return 0x7fff;
        }
        int bias = (1 << (14 - fractionBits)) - 1;
        int exponent = Math.max(Math.getExponent(value), 1 - bias);
        long significand = (long) Math.rint(Math.scalb(Math.abs(value), fractionBits - exponent));
        long sign = Double.doubleToLongBits(value) < 0 ? 0x8000 : 0;
        return sign | (((long) (exponent + bias - 1) << fractionBits) + significand);
    }
}
