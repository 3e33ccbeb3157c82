package io.jccl.internal.job;

import java.util.List;

/**
 * What start-up knows of a job before there is a control link.
 *
 * @param hosts each rank's host name
 * @param machines for each rank, a label that is equal where ranks share memory
 * @param comparesCalls whether any rank has {@code JCCL_CHECK} on
 * @param launch how the ranks found each other, for people
 * @param onFailure run when any of the job's communicators fails
 * @param onStuck run when a thread stays inside a failed call
 */
public record JobFacts(
        int rank,
        List<String> hosts,
        List<Integer> machines,
        long timeoutNanos,
        boolean comparesCalls,
        String launch,
        Runnable onFailure,
        Runnable onStuck) {
    /** For example "rank 3 (node7)". */
    public String name(int ofRank) {
        return "rank " + ofRank + " (" + hosts.get(ofRank) + ")";
    }
}
