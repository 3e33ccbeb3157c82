package io.jccl.internal.plain;

import io.jccl.internal.os.Region;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** A header and a fragment of a payload, in a {@link Pipe}. Instances are reused. */
final class Packet {
    /** A multiple of every element's size. */
    static final int MAX_BYTES = 8 << 10;

    final ByteBuffer bytes = ByteBuffer.allocate(MAX_BYTES).order(ByteOrder.nativeOrder());
    private final Region region = Region.ofArray(bytes.array(), MAX_BYTES);

    int code;
    long count;
    int length;

    /** Takes as much of those bytes as fits, and returns how much that is. */
    int fill(Region source, long offset, long available) {
        length = (int) Math.max(0, Math.min(MAX_BYTES, available));
        source.copyTo(offset, region, 0, length);
        return length;
    }

    /** Returns the fragment's length. */
    int copyTo(Region target, long offset) {
        region.copyTo(0, target, offset, length);
        return length;
    }
}
