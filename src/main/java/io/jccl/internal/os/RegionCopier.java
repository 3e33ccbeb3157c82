package io.jccl.internal.os;

import java.nio.ByteBuffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;

/**
 * Copies between regions and one stretch of native memory. Short copies are made in Java, because calling native
 * code and pinning an array cost more than they do. Offsets, addresses and lengths are multiples of the array's element size.
 */
public final class RegionCopier {
    /** Up to this size, an array is cheaper to copy than to pin. */
    public static final int UNPINNED_BYTES = 2048;

    private final long base;
    private final ByteBuffer bytes;
    private final ShortBuffer shorts;
    private final IntBuffer ints;
    private final LongBuffer longs;
    private final FloatBuffer floats;
    private final DoubleBuffer doubles;

    /** Takes a buffer in native byte order. */
    public RegionCopier(ByteBuffer direct) {
        base = Memory.addressOf(direct);
        bytes = direct;
        shorts = direct.asShortBuffer();
        ints = direct.asIntBuffer();
        longs = direct.asLongBuffer();
        floats = direct.asFloatBuffer();
        doubles = direct.asDoubleBuffer();
    }

    /** Copies from a host region to an address in that stretch. */
    public void put(Region source, long offset, long address, long length) {
        Object array = source.array();
        long from = source.address() + offset;
        if (array == null && AddressWindows.read(from, bytes, (int) (address - base), length)) {
            return;
        }
        if (array == null || length > UNPINNED_BYTES) {
            source.read(offset, address, length);
            return;
        }
        putArray(array, from, address, length);
    }

    private void putArray(Object array, long from, long address, long length) {
        int at = (int) (address - base);
        int count = (int) length;
        if (array instanceof float[] typed) {
            floats.put(at >> 2, typed, (int) (from >> 2), count >> 2);
        } else if (array instanceof double[] typed) {
            doubles.put(at >> 3, typed, (int) (from >> 3), count >> 3);
        } else if (array instanceof long[] typed) {
            longs.put(at >> 3, typed, (int) (from >> 3), count >> 3);
        } else if (array instanceof int[] typed) {
            ints.put(at >> 2, typed, (int) (from >> 2), count >> 2);
        } else if (array instanceof short[] typed) {
            shorts.put(at >> 1, typed, (int) (from >> 1), count >> 1);
        } else {
            bytes.put(at, (byte[]) array, (int) from, count);
        }
    }

    /** Copies from an address in that stretch to a host region. */
    public void get(long address, Region target, long offset, long length) {
        Object array = target.array();
        long to = target.address() + offset;
        if (array == null && AddressWindows.write(bytes, (int) (address - base), to, length)) {
            return;
        }
        if (array == null || length > UNPINNED_BYTES) {
            target.write(offset, address, length);
            return;
        }
        getArray(address, array, to, length);
    }

    private void getArray(long address, Object array, long to, long length) {
        int at = (int) (address - base);
        int count = (int) length;
        if (array instanceof float[] typed) {
            floats.get(at >> 2, typed, (int) (to >> 2), count >> 2);
        } else if (array instanceof double[] typed) {
            doubles.get(at >> 3, typed, (int) (to >> 3), count >> 3);
        } else if (array instanceof long[] typed) {
            longs.get(at >> 3, typed, (int) (to >> 3), count >> 3);
        } else if (array instanceof int[] typed) {
            ints.get(at >> 2, typed, (int) (to >> 2), count >> 2);
        } else if (array instanceof short[] typed) {
            shorts.get(at >> 1, typed, (int) (to >> 1), count >> 1);
        } else {
            bytes.get(at, (byte[]) array, (int) to, count);
        }
    }
}
