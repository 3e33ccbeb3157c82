package example;

import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;
import ai.djl.training.dataset.ArrayDataset;
import ai.djl.training.dataset.Dataset;
import java.util.Random;

/** Synthetic pictures of a bar in noise. The label is the bar's direction: across, down, or one of the diagonals. */
final class Bars {
    static final int PICTURES = 256;
    static final int SIDE = 8;
    static final int DIRECTIONS = 4;

    private Bars() {}

    /** Gives the same batches on every rank, in the same order. The last one may be short. */
    static Dataset inBatchesOf(int batchSize, NDManager manager) {
        Random random = new Random(1);
        float[] pixels = new float[PICTURES * SIDE * SIDE];
        for (int i = 0; i < pixels.length; i++) {
            pixels[i] = 0.5f * (float) random.nextGaussian();
        }
        int[] labels = new int[PICTURES];
        for (int picture = 0; picture < PICTURES; picture++) {
            labels[picture] = random.nextInt(DIRECTIONS);
            int offset = random.nextInt(SIDE);
            for (int along = 0; along < SIDE; along++) {
                pixels[picture * SIDE * SIDE + pixelOfBar(labels[picture], offset, along)] += 1;
            }
        }
        return new ArrayDataset.Builder()
                .setData(manager.create(pixels, new Shape(PICTURES, 1, SIDE, SIDE)))
                .optLabels(manager.create(labels))
                .setSampling(batchSize, false)
                .build();
    }

    /** Diagonals wrap round at the picture's edge. */
    private static int pixelOfBar(int direction, int offset, int along) {
        return switch (direction) {
            case 0 -> offset * SIDE + along;
            case 1 -> along * SIDE + offset;
            case 2 -> along * SIDE + (offset + along) % SIDE;
            default -> along * SIDE + Math.floorMod(offset - along, SIDE);
        };
    }
}
