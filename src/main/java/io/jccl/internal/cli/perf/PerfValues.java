package io.jccl.internal.cli.perf;

import io.jccl.DataType;
import io.jccl.DeviceBuffer;
import io.jccl.ReduceOp;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.function.IntToDoubleFunction;

/**
 * The inputs that {@code perf} validates with, and the results that they must give.
 *
 * <p>Every input and partial result is a whole number up to 100, which each type holds exactly, so any order of
 * reduction gives the same bits. To keep it so, at each index only some ranks add to a sum or product, in rotation.
 * Values repeat after a prime number of elements, which lets a large buffer be filled and compared in bulk.
 */
final class PerfValues {
    /** What an output holds before the call. No result has this value. */
    static final IntToDoubleFunction UNWRITTEN = index -> 127;

    private static final int PERIOD = 4093;
    private static final int CHUNK = 64 * PERIOD;
    private static final int SUMMED_RANKS = 32;
    private static final int MULTIPLIED_RANKS = 6;

    private final DataType type;
    private final ReduceOp op;
    private final int ranks;
    private final int seed;

    /** For a collective that only moves data, {@code MAX} gives the most varied inputs. */
    PerfValues(DataType type, ReduceOp op, int ranks, int seed) {
        this.type = type;
        this.op = op;
        this.ranks = ranks;
        this.seed = seed;
    }

    /** A rank's input, by index within the period. */
    IntToDoubleFunction input(int rank) {
        return index -> input(rank, index);
    }

    /** The reduction of all ranks' inputs. */
    IntToDoubleFunction reduced() {
        return index -> {
            int result = input(0, index);
            for (int rank = 1; rank < ranks; rank++) {
                int value = input(rank, index);
                result = switch (op) {
                    case SUM, AVG -> result + value;
                    case PROD -> result * value;
                    case MIN -> Math.min(result, value);
                    case MAX -> Math.max(result, value);
                };
            }
            double exact = op == ReduceOp.AVG ? (double) result / ranks : result;
            return precision() == 0 ? Math.floor(exact) : exact;
        };
    }

    void fill(DeviceBuffer buffer, IntToDoubleFunction values) {
        ByteBuffer chunk = chunk(values, 0, buffer.count());
        for (long at = 0; at < buffer.count(); at += CHUNK) {
            int count = (int) Math.min(CHUNK, buffer.count() - at);
            buffer.slice(at, count).copyFrom(chunk.limit(count * type.bytes()));
        }
    }

    /** Counts the elements that differ from the values from index {@code first} on. */
    long countWrong(DeviceBuffer buffer, IntToDoubleFunction values, long first) {
        ByteBuffer expected = chunk(values, first, buffer.count());
        ByteBuffer actual = ByteBuffer.allocate(expected.capacity()).order(ByteOrder.nativeOrder());
        // NCCL rounds each input of a floating-point average, and each partial sum.
        double tolerance = op == ReduceOp.AVG ? (Math.min(ranks, SUMMED_RANKS) + 2) * precision() : 0;
        long wrong = 0;
        for (long at = 0; at < buffer.count(); at += CHUNK) {
            int bytes = (int) Math.min(CHUNK, buffer.count() - at) * type.bytes();
            buffer.slice(at, bytes / type.bytes()).copyTo(actual.limit(bytes));
            if (!actual.equals(expected.limit(bytes))) {
                for (int offset = 0; offset < bytes; offset += type.bytes()) {
                    double right = get(expected, offset);
                    // Written so that a NaN counts as wrong.
                    wrong += Math.abs(get(actual, offset) - right) <= tolerance * right ? 0 : 1;
                }
            }
        }
        return wrong;
    }

    private int input(int rank, int index) {
        long mixed = ((long) index << 32 | (rank + 7919L * seed)) * 0x9E3779B97F4A7C15L;
        int random = (int) (((mixed ^ (mixed >>> 29)) * 0xBF58476D1CE4E5B9L) >>> 40);
        int place = (rank + index * MULTIPLIED_RANKS) % ranks;
        return switch (op) {
            case SUM, AVG -> place < SUMMED_RANKS ? 1 + random % (96 / Math.min(ranks, SUMMED_RANKS)) : 0;
            case PROD -> place < MULTIPLIED_RANKS ? 1 + random % 2 : 1;
            case MIN, MAX -> 1 + random % 100;
        };
    }

    /** Whole periods, or the buffer's count if that is less. */
    private ByteBuffer chunk(IntToDoubleFunction values, long first, long count) {
        int elements = (int) Math.min(CHUNK, count);
        ByteBuffer chunk = ByteBuffer.allocate(elements * type.bytes()).order(ByteOrder.nativeOrder());
        for (int i = 0; i < Math.min(PERIOD, elements); i++) {
            put(chunk, values.applyAsDouble((int) ((first + i) % PERIOD)));
        }
        while (chunk.hasRemaining()) {
            chunk.put(chunk.array(), 0, Math.min(chunk.position(), chunk.remaining()));
        }
        return chunk.flip();
    }

    /** The relative error of one rounding, at most; 0 for integers. */
    private double precision() {
        return switch (type) {
            case BFLOAT16 -> 0x1p-8;
            case FLOAT16 -> 0x1p-11;
            case FLOAT32 -> 0x1p-24;
            case FLOAT64 -> 0x1p-53;
            default -> 0;
        };
    }

    /** Scaling by 2^-112 gives a float the exponent bits of the equal half. Values here are never negative. */
    private void put(ByteBuffer to, double value) {
        switch (type) {
            case INT8, UINT8 -> to.put((byte) value);
            case INT32, UINT32 -> to.putInt((int) value);
            case INT64, UINT64 -> to.putLong((long) value);
            case FLOAT16 -> to.putShort((short) ((Float.floatToIntBits((float) (value * 0x1p-112)) + (1 << 12)) >> 13));
            case BFLOAT16 -> to.putShort((short) ((Float.floatToIntBits((float) value) + (1 << 15)) >> 16));
            case FLOAT32 -> to.putFloat((float) value);
            case FLOAT64 -> to.putDouble(value);
        }
    }

    /** A negative half reads as a huge number, which is as wrong. */
    private double get(ByteBuffer from, int offset) {
        return switch (type) {
            case INT8, UINT8 -> from.get(offset);
            case INT32, UINT32 -> from.getInt(offset);
            case INT64, UINT64 -> (double) from.getLong(offset);
            case FLOAT16 -> Float.intBitsToFloat(from.getChar(offset) << 13) * 0x1p112;
            case BFLOAT16 -> Float.intBitsToFloat(from.getChar(offset) << 16);
            case FLOAT32 -> from.getFloat(offset);
            case FLOAT64 -> from.getDouble(offset);
        };
    }
}
