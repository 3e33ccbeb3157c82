package io.jccl.internal.os;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Random;
import org.junit.jupiter.api.Test;

class RegionCopierTest {
    private static final long GIB = 1L << 30;
    private static final int BYTES = 8192;

    /** Short copies see native memory through a window for each gibibyte. */
    @Test
    void copiesOfAnyLengthMayCrossAGibibyteBoundary() {
        NativeLibrary.load();
        int file = Linux.createMemoryFile("test", 2 * GIB);
        long mapping = Linux.check(Linux.map(file, 0, 2 * GIB), "map a sparse file");
        try {
            long start = ((mapping + BYTES + GIB) & -GIB) - BYTES / 2;
            ByteBuffer direct = ByteBuffer.allocateDirect(BYTES).order(ByteOrder.nativeOrder());
            RegionCopier copier = new RegionCopier(direct);
            for (int length : new int[] {0, 1, 7, 8, 9, 1023, 1024, 1025}) {
                for (int before : new int[] {length, length / 2, 1, 0}) {
                    int at = BYTES / 2 - before;
                    Region region = Region.ofNative(start, BYTES);
                    ByteBuffer view = Memory.view(start, BYTES);
                    assertCopies(
                            view,
                            at,
                            direct,
                            3,
                            length,
                            () -> copier.put(region, at, Memory.addressOf(direct) + 3, length));
                    assertCopies(
                            direct,
                            3,
                            view,
                            at,
                            length,
                            () -> copier.get(Memory.addressOf(direct) + 3, region, at, length));
                }
            }
        } finally {
            Linux.unmap(mapping, 2 * GIB);
            Linux.close(file);
        }
    }

    private static void assertCopies(
            ByteBuffer source, int from, ByteBuffer target, int to, int length, Runnable copy) {
        byte[] noise = new byte[BYTES];
        new Random(length).nextBytes(noise);
        source.put(0, noise);
        target.put(0, new byte[BYTES]);
        copy.run();
        assertThat(target).isEqualTo(ByteBuffer.allocate(BYTES).put(to, noise, from, length));
    }
}
