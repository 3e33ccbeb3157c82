package io.jccl.bench.rank;

import io.jccl.DataType;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/** Host memory that is filled with small whole numbers by copying a short pattern over it, as the C contenders do. */
sealed interface Payload {
    int PATTERN_BYTES = 2048;
    int PAGE_BYTES = 4096;

    /** The array or buffer itself. */
    Object memory();

    /** Returns what sets every element to the value. */
    Runnable filler(int value);

    boolean holds(int index, int value);

    static Payload of(Buffers buffers, DataType type, int count) {
        if (buffers == Buffers.ARRAY) {
            return switch (type) {
                case FLOAT64 -> new Doubles(new double[count]);
                case FLOAT32 -> new Floats(new float[count]);
                default -> new Shorts(new short[count], type);
            };
        }
        int bytes = count * type.bytes();
        ByteBuffer pages = ByteBuffer.allocateDirect(bytes + 2 * PAGE_BYTES).alignedSlice(PAGE_BYTES);
        return new Bytes(pages.slice(0, bytes).order(ByteOrder.nativeOrder()), type);
    }

    /** The 16-bit form of a whole number from 1 to 256. */
    private static short narrow(int value, DataType type) {
        int bits = Float.floatToIntBits((float) value);
        return (short) (type == DataType.BFLOAT16 ? bits >> 16 : (bits >> 13) - ((127 - 15) << 10));
    }

    private static void repeat(Object pattern, int patternLength, Object array, int length) {
        for (int at = 0; at < length; at += patternLength) {
            System.arraycopy(pattern, 0, array, at, Math.min(patternLength, length - at));
        }
    }

    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    record Doubles(@Override double[] memory) implements Payload {
        @Override
        public Runnable filler(int value) {
            double[] pattern = new double[PATTERN_BYTES / Double.BYTES];
            Arrays.fill(pattern, value);
            return () -> repeat(pattern, pattern.length, memory, memory.length);
        }

        @Override
        public boolean holds(int index, int value) {
            return memory[index] == value;
        }
    }

    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    record Floats(@Override float[] memory) implements Payload {
        @Override
        public Runnable filler(int value) {
            float[] pattern = new float[PATTERN_BYTES / Float.BYTES];
            Arrays.fill(pattern, (float) value);
            return () -> repeat(pattern, pattern.length, memory, memory.length);
        }

        @Override
        public boolean holds(int index, int value) {
            return memory[index] == (float) value;
        }
    }

    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    record Shorts(@Override short[] memory, DataType type) implements Payload {
        @Override
        public Runnable filler(int value) {
            short[] pattern = new short[PATTERN_BYTES / Short.BYTES];
            Arrays.fill(pattern, narrow(value, type));
            return () -> repeat(pattern, pattern.length, memory, memory.length);
        }

        @Override
        public boolean holds(int index, int value) {
            return memory[index] == narrow(value, type);
        }
    }

    record Bytes(@Override ByteBuffer memory, DataType type) implements Payload {
        @Override
        public Runnable filler(int value) {
            byte[] pattern = encode(value, PATTERN_BYTES).array();
            return () -> {
                for (int at = 0; at < memory.capacity(); at += PATTERN_BYTES) {
                    memory.put(at, pattern, 0, Math.min(PATTERN_BYTES, memory.capacity() - at));
                }
            };
        }

        @Override
        public boolean holds(int index, int value) {
            return memory.slice(index * type.bytes(), type.bytes()).equals(encode(value, type.bytes()));
        }

        private ByteBuffer encode(int value, int bytes) {
            ByteBuffer elements = ByteBuffer.allocate(bytes).order(ByteOrder.nativeOrder());
            while (elements.hasRemaining()) {
                switch (type) {
                    case FLOAT64 -> elements.putDouble(value);
                    case FLOAT32 -> elements.putFloat((float) value);
                    default -> elements.putShort(narrow(value, type));
                }
            }
            return elements.flip();
        }
    }
}
