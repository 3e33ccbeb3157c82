package io.jccl.internal.cli.perf;

import java.util.OptionalLong;

/**
 * One line of {@code perf}'s results.
 *
 * @param bytes the size of a rank's larger buffer
 * @param count the elements of one block
 * @param root -1 for a collective without one
 */
record PerfLine(long bytes, long count, String type, String op, int root, Half outOfPlace, Half inPlace) {
    /**
     * Bandwidths are in GB/s, of 10^9 bytes.
     *
     * @param wrong the wrong elements on all ranks, or empty if none were validated
     */
    record Half(double micros, double algorithmBandwidth, double busBandwidth, OptionalLong wrong) {}
}
