package io.jccl.internal.host.common;

/** Divides elements among workers. */
public final class Slices {
    /** Enough elements of any type to fill whole cache lines, so that two workers seldom write to one. */
    private static final int GRAIN = 64;

    private Slices() {}

    /** The length of each worker's slice. The last slices may be shorter, or empty. */
    public static long length(long count, int workers) {
        return ((count + workers - 1) / workers + GRAIN - 1) & -GRAIN;
    }
}
