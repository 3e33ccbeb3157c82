package io.jccl.internal.cli.perf;

import java.util.stream.IntStream;

/**
 * The blocks of {@code alltoallv}. A block grows with the distance from its sender up to its receiver, round the ring of
 * ranks. So every rank sends and receives the same total.
 *
 * @param count the elements of a block, if all were equal
 * @param spread 0 makes the blocks equal, and 1 makes them proportional to the distance
 */
record PerfTraffic(int ranks, long count, int elementBytes, double spread) {
    long[] sentBy(int rank) {
        return IntStream.range(0, ranks).mapToLong(to -> block(rank, to)).toArray();
    }

    long[] receivedBy(int rank) {
        return IntStream.range(0, ranks).mapToLong(from -> block(from, rank)).toArray();
    }

    /** Where a block starts in its sender's buffer. */
    long offset(int from, int to) {
        return IntStream.range(0, to).mapToLong(earlier -> block(from, earlier)).sum();
    }

    /** The elements that a rank sends in all. */
    long total() {
        return offset(0, ranks);
    }

    long block(int from, int to) {
        if (ranks == 1) {
            return count;
        }
        double totalBytes = (double) count * ranks * elementBytes;
        double byDistance = Math.floorMod(to - from, ranks) * totalBytes / (ranks * (ranks - 1.0) / 2);
        long bytes = (long) ((1 - spread) * (totalBytes / ranks) + spread * byDistance);
        return (bytes & -PerfCollective.BLOCK_ALIGNMENT_BYTES) / elementBytes;
    }
}
