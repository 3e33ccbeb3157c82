package io.jccl.packaging;

import java.nio.ByteBuffer;
import java.util.Locale;
import java.util.Random;
import java.util.zip.CRC32;

/** The answer of {@code examples/particles}, worked out on two arrays, with no ranks and none of the example's code. */
final class SequentialParticles {
    private static final int CELLS = 24;

    private SequentialParticles() {}

    /** The end of the line that the example prints. */
    static String answer(int count) {
        Random random = new Random(1);
        double[] x = new double[count];
        double[] v = new double[count];
        for (int i = 0; i < count; i++) {
            x[i] = random.nextDouble();
            v[i] = 6 * random.nextDouble() - 3;
        }
        for (int step = 0; step < 40; step++) {
            for (int cell = 0; cell < CELLS; cell++) {
                drag(x, v, cell);
            }
            for (int i = 0; i < count; i++) {
                x[i] += v[i];
            }
        }
        CRC32 checksum = new CRC32();
        for (int i = 0; i < count; i++) {
            checksum.update(ByteBuffer.allocate(20)
                    .putInt(i)
                    .putDouble(x[i])
                    .putDouble(v[i])
                    .flip());
        }
        return String.format(Locale.ROOT, "%d particles, checksum %08x", count, checksum.getValue());
    }

    private static void drag(double[] x, double[] v, int cell) {
        double sum = 0;
        int members = 0;
        for (int i = 0; i < x.length; i++) {
            if (isIn(cell, x[i])) {
                sum += v[i];
                members++;
            }
        }
        for (int i = 0; i < x.length; i++) {
            if (isIn(cell, x[i])) {
                v[i] += 0.02 * (sum / members - v[i]);
            }
        }
    }

    private static boolean isIn(int cell, double x) {
        return ((long) Math.floor(x) - cell) % CELLS == 0;
    }
}
