package io.jccl.bench.rank;

import java.util.SplittableRandom;

/** Keeps a rank busy for up to 20 microseconds at a time. Each rank has lengths of its own, the same in every contender. */
final class RandomWork {
    private static final int MOST_NANOS = 20_000;

    private final SplittableRandom random;

    RandomWork(int rank) {
        random = new SplittableRandom(rank);
    }

    void run() {
        long end = System.nanoTime() + random.nextInt(MOST_NANOS);
        while (System.nanoTime() - end < 0) {
            Thread.onSpinWait();
        }
    }
}
