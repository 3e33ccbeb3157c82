package io.jccl.internal.bootstrap.launcher;

import io.jccl.internal.bootstrap.rendezvous.RankAssignment;

/**
 * What a launcher's variables say about this process.
 *
 * @param known unless the launcher gives the size, its size is only the least that the job can have
 */
record RankClaim(RankAssignment known, boolean givesSize) {
    static RankClaim of(RankAssignment place) {
        return new RankClaim(place, true);
    }

    /** Whether a job in which this process has that rank can be the one that the launcher started. */
    boolean fits(int rank, int size) {
        return rank == known.rank() && (givesSize ? size == known.size() : size >= known.size());
    }

    /** For example "prterun made this process rank 1 of 2 or more". */
    @Override
    public String toString() {
        return known.source() + " made this process rank " + known.rank() + " of " + known.size()
                + (givesSize ? "" : " or more");
    }
}
