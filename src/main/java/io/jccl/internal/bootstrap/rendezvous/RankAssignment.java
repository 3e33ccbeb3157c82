package io.jccl.internal.bootstrap.rendezvous;

import io.jccl.internal.bootstrap.settings.Environment;
import io.jccl.internal.bootstrap.settings.Environment.Value;
import org.jspecify.annotations.Nullable;

/**
 * This rank's place in the job, all from one source.
 *
 * @param localRank the source's number for it on its machine, or -1
 * @param source who said so, for people
 */
public record RankAssignment(int rank, int size, int localRank, String source) {
    private static final String SIZE = "the number of ranks, 1 or more";

    public static RankAssignment of(Value rank, Value size, @Nullable Value localRank, String source) {
        int ranks = size.number(1, Integer.MAX_VALUE, SIZE);
        String range = "a number from 0 to " + (ranks - 1) + ", as " + size.name() + " is " + ranks;
        return new RankAssignment(
                rank.number(0, ranks - 1, range),
                ranks,
                localRank == null ? -1 : localRank.number(0, ranks - 1, range),
                source);
    }

    /** Reads a launcher's variables, of which only the local rank may be missing. */
    public static RankAssignment read(
            Environment environment, String rank, String size, @Nullable String localRank, String source) {
        return of(
                environment.required(rank, "this rank's number, from 0"),
                environment.required(size, SIZE),
                localRank == null ? null : environment.variable(localRank),
                source);
    }
}
