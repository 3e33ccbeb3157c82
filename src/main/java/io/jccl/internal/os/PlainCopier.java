package io.jccl.internal.os;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;
import java.util.Objects;

/**
 * Copies between regions with no native code. Java copies only between like types, so the bytes pass through a chunk that has a
 * view of each type. Addresses and lengths are multiples of both sides' element sizes.
 */
final class PlainCopier {
    private static final int CHUNK_BYTES = 8 << 10;
    private static final ThreadLocal<PlainCopier> OWN = ThreadLocal.withInitial(PlainCopier::new);

    private final ByteBuffer bytes = ByteBuffer.allocate(CHUNK_BYTES).order(ByteOrder.nativeOrder());
    private final ShortBuffer shorts = bytes.asShortBuffer();
    private final IntBuffer ints = bytes.asIntBuffer();
    private final LongBuffer longs = bytes.asLongBuffer();
    private final FloatBuffer floats = bytes.asFloatBuffer();
    private final DoubleBuffer doubles = bytes.asDoubleBuffer();

    private PlainCopier() {}

    /** Takes an address in each region. */
    static void copy(Region source, long from, Region target, long to, long length) {
        PlainCopier chunk = OWN.get();
        for (long done = 0; done < length; done += CHUNK_BYTES) {
            int part = (int) Math.min(CHUNK_BYTES, length - done);
            chunk.fill(holderOf(source), from - startOf(source) + done, part);
            chunk.drain(holderOf(target), to - startOf(target) + done, part);
        }
    }

    private static Object holderOf(Region region) {
        NioMemory nio = region.nio();
        return nio == null ? Objects.requireNonNull(region.array()) : nio.buffer();
    }

    private static long startOf(Region region) {
        NioMemory nio = region.nio();
        return nio == null ? 0 : nio.start();
    }

    private void fill(Object source, long at, int length) {
        if (source instanceof short[] typed) {
            shorts.put(0, typed, (int) (at >> 1), length >> 1);
        } else if (source instanceof int[] typed) {
            ints.put(0, typed, (int) (at >> 2), length >> 2);
        } else if (source instanceof long[] typed) {
            longs.put(0, typed, (int) (at >> 3), length >> 3);
        } else if (source instanceof float[] typed) {
            floats.put(0, typed, (int) (at >> 2), length >> 2);
        } else if (source instanceof double[] typed) {
            doubles.put(0, typed, (int) (at >> 3), length >> 3);
        } else if (source instanceof IntBuffer typed) {
            ints.put(0, typed, (int) (at >> 2), length >> 2);
        } else if (source instanceof LongBuffer typed) {
            longs.put(0, typed, (int) (at >> 3), length >> 3);
        } else if (source instanceof FloatBuffer typed) {
            floats.put(0, typed, (int) (at >> 2), length >> 2);
        } else if (source instanceof DoubleBuffer typed) {
            doubles.put(0, typed, (int) (at >> 3), length >> 3);
        } else if (source instanceof ByteBuffer typed) {
            bytes.put(0, typed, (int) at, length);
        } else {
            bytes.put(0, (byte[]) source, (int) at, length);
        }
    }

    private void drain(Object target, long at, int length) {
        if (target instanceof short[] typed) {
            shorts.get(0, typed, (int) (at >> 1), length >> 1);
        } else if (target instanceof int[] typed) {
            ints.get(0, typed, (int) (at >> 2), length >> 2);
        } else if (target instanceof long[] typed) {
            longs.get(0, typed, (int) (at >> 3), length >> 3);
        } else if (target instanceof float[] typed) {
            floats.get(0, typed, (int) (at >> 2), length >> 2);
        } else if (target instanceof double[] typed) {
            doubles.get(0, typed, (int) (at >> 3), length >> 3);
        } else if (target instanceof IntBuffer typed) {
            typed.put((int) (at >> 2), ints, 0, length >> 2);
        } else if (target instanceof LongBuffer typed) {
            typed.put((int) (at >> 3), longs, 0, length >> 3);
        } else if (target instanceof FloatBuffer typed) {
            typed.put((int) (at >> 2), floats, 0, length >> 2);
        } else if (target instanceof DoubleBuffer typed) {
            typed.put((int) (at >> 3), doubles, 0, length >> 3);
        } else if (target instanceof ByteBuffer typed) {
            typed.put((int) at, bytes, 0, length);
        } else {
            bytes.get(0, (byte[]) target, (int) at, length);
        }
    }
}
