package io.jccl.internal.bootstrap.rendezvous;

import io.jccl.internal.mpi.MpiChannel;
import io.jccl.internal.spi.Rendezvous;
import java.net.InetAddress;
import org.jspecify.annotations.Nullable;

/**
 * A job that this rank has found its way into.
 *
 * @param description how, for people
 * @param localRank the launcher's number for this rank on its machine, or -1 if it gives none
 * @param ownsProcesses whether these are all the ranks that the launcher started, and this process will join no others
 * @param mpi the rendezvous's channel, if it runs over MPI
 * @param reachedAt an address at which other ranks are known to have reached rank 0's machine
 * @param threads where the ranks meet, if {@code runThreads} started them
 */
public record Launch(
        Rendezvous rendezvous,
        String description,
        int localRank,
        boolean ownsProcesses,
        @Nullable MpiChannel mpi,
        @Nullable InetAddress reachedAt,
        @Nullable ThreadMeeting threads) {
    /** A job of one rank needs no store, and so opens none. */
    public static Launch alone(RankAssignment place) {
        return new Launch(new ThreadMeeting(1).seat(0), place.source(), place.localRank(), false, null, null, null);
    }
}
