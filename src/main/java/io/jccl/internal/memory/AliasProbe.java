package io.jccl.internal.memory;

import io.jccl.internal.os.PlainCopier;
import io.jccl.internal.os.Region;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.util.zip.CRC32;

/**
 * Finds out whether two regions share memory, where plain Java hides the address or the array of an NIO buffer.
 *
 * <p>A direct byte buffer tells the low 30 bits of its address, and a typed view tells none. Those bits can only rule sharing
 * out: threads often get equal ones from {@code malloc}, and a copy that waited for another rank's work by mistake would
 * deadlock. So the probe inverts one region, sees whether the other has changed, and inverts it back.
 */
final class AliasProbe {
    private static final int KNOWN_RANGE = 1 << 30;
    private static final int CHUNK_BYTES = 8 << 10;

    private AliasProbe() {}

    /** Whether it takes a probe to tell apart the regions of these two {@linkplain Region#array arrays}. */
    static boolean isNeeded(Object one, Object other) {
        return one != other && (mayBeIn(one, other) || mayBeIn(other, one));
    }

    /** @param output memory that the program may neither read nor write just now, since JCCL is about to overwrite it */
    static boolean overlap(Region output, Region other) {
        if (lowBitsAreApart(output, other)) {
            return false;
        }
        byte[] chunk = new byte[CHUNK_BYTES];
        Region scratch = Region.ofArray(chunk, CHUNK_BYTES);
        CRC32 before = new CRC32();
        CRC32 after = new CRC32();
        synchronized (PlainCopier.LOCK) {
            addTo(before, other, scratch, chunk);
            invert(output, scratch, chunk);
            addTo(after, other, scratch, chunk);
            invert(output, scratch, chunk);
        }
        // Inverting a run of under 4 GiB always changes a CRC-32.
        return before.getValue() != after.getValue();
    }

    private static boolean mayBeIn(Object one, Object other) {
        return one instanceof Buffer hidden
                && (other instanceof Buffer buffer
                        ? buffer.isDirect() == hidden.isDirect()
                        : other instanceof byte[] && !hidden.isDirect());
    }

    private static boolean lowBitsAreApart(Region one, Region other) {
        long first = lowBits(one);
        long second = lowBits(other);
        int distance = Math.floorMod(second - first, KNOWN_RANGE);
        return first >= 0 && second >= 0 && distance >= one.bytes() && KNOWN_RANGE - distance >= other.bytes();
    }

    /** Negative if they are unknown. */
    private static long lowBits(Region region) {
        return region.array() instanceof ByteBuffer bytes && bytes.isDirect()
                ? bytes.alignmentOffset(0, KNOWN_RANGE) + region.address()
                : -1;
    }

    private static void addTo(CRC32 checksum, Region region, Region scratch, byte[] chunk) {
        for (long done = 0; done < region.bytes(); done += CHUNK_BYTES) {
            int length = (int) Math.min(CHUNK_BYTES, region.bytes() - done);
            region.copyTo(done, scratch, 0, length);
            checksum.update(chunk, 0, length);
        }
    }

    private static void invert(Region region, Region scratch, byte[] chunk) {
        for (long done = 0; done < region.bytes(); done += CHUNK_BYTES) {
            int length = (int) Math.min(CHUNK_BYTES, region.bytes() - done);
            region.copyTo(done, scratch, 0, length);
            for (int i = 0; i < length; i++) {
                chunk[i] = (byte) ~chunk[i];
            }
            scratch.copyTo(0, region, done, length);
        }
    }
}
