package io.jccl.contract;

import io.jccl.DataType;
import io.jccl.ReduceOp;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;

/**
 * Seeded inputs of any length, which repeat with a prime period. So a long result costs only a short one to work out,
 * while a chunk that lands in the wrong place still shows.
 *
 * <p>Integers take any value. Floats are such that no partial result is rounded, whatever the order of the ranks.
 */
final class Tiles implements Inputs {
    private static final int PERIOD = 127;
    private static final double[] FACTORS = {1, -1, 2, -2, 0.5, 3};

    private final DataType type;
    private final ReduceOp op;
    private final List<byte[]> tiles = new ArrayList<>();

    Tiles(DataType type, ReduceOp op, int ranks, long seed) {
        this.type = type;
        this.op = op;
        SplittableRandom random = new SplittableRandom(seed);
        for (int rank = 0; rank < ranks; rank++) {
            byte[] tile = new byte[PERIOD * type.bytes()];
            if (Elements.isFloat(type)) {
                for (int i = 0; i < PERIOD; i++) {
                    Elements.setBits(type, tile, i, Elements.encode(type, nextFloat(random)));
                }
            } else {
                random.nextBytes(tile);
            }
            tiles.add(tile);
        }
    }

    @Override
    public byte[] of(int rank, int first, int count) {
        return repeat(tiles.get(rank), first, count);
    }

    @Override
    public byte[] reduced(int first, int count) {
        return repeat(Elements.reduce(type, op, tiles), first, count);
    }

    private double nextFloat(SplittableRandom random) {
        return switch (op) {
            case PROD -> FACTORS[random.nextInt(FACTORS.length)];
            // Nothing cancels, so an error relative to the result bounds what NCCL's scaling may add.
            case AVG -> random.nextInt(1, 17);
            default -> random.nextInt(-48, 49) / 4.0;
        };
    }

    private byte[] repeat(byte[] tile, int first, int count) {
        byte[] bytes = new byte[count * type.bytes()];
        int start = first % PERIOD * type.bytes();
        for (int i = 0; i < Math.min(tile.length, bytes.length); i++) {
            bytes[i] = tile[(start + i) % tile.length];
        }
        for (int done = tile.length; done < bytes.length; done *= 2) {
            System.arraycopy(bytes, 0, bytes, done, Math.min(done, bytes.length - done));
        }
        return bytes;
    }
}
