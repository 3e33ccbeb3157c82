package io.jccl.internal.bootstrap.rendezvous;

import io.jccl.JcclException;
import io.jccl.internal.spi.BlockingCallRunner;
import io.jccl.store.Store;
import io.jccl.store.TcpStore;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A rendezvous through a {@link TcpStore}, which rank 0 serves for as long as start-up lasts.
 *
 * @param served whether the launcher serves it instead
 * @param prefix keeps this job's keys apart from those of others that reach the same store
 * @param setting where the user can give another address, or null if the launcher's is beyond doubt
 */
public record TcpMeeting(
        Endpoint endpoint,
        boolean served,
        String prefix,
        @Nullable String setting) {
    /** A meeting at an address that the user gave. */
    public TcpMeeting(Endpoint endpoint, boolean served, String prefix) {
        this(endpoint, served, prefix, served ? null : "MASTER_ADDR (or the host of the tcp:// URL)");
    }

    public Launch open(RankAssignment place, boolean ownsProcesses, StartupDeadline deadline) {
        if (place.size() == 1) {
            return Launch.alone(place);
        }
        deadline.setRank(place.rank());
        return open(
                place,
                ownsProcesses,
                deadline,
                () -> place.rank() == 0 && !served ? serve(deadline) : connect(deadline));
    }

    /** Closes each store that it takes from the supplier. Rank 0 takes at most one. */
    Launch open(RankAssignment place, boolean ownsProcesses, StartupDeadline deadline, Supplier<Store> stores) {
        InetAddress reachedAt = place.rank() == 0 ? resolve(deadline) : null;
        try {
            return new Launch(
                    join(place, deadline, stores),
                    place.source() + ", through the store at " + endpoint,
                    place.localRank(),
                    ownsProcesses,
                    null,
                    reachedAt);
        } catch (JcclException e) {
            throw place.rank() == 0 && !served ? AddressAdvice.forServer(e, endpoint, reachedAt, setting) : e;
        }
    }

    private StoreRendezvous join(RankAssignment place, StartupDeadline deadline, Supplier<Store> stores) {
        while (true) {
            Store store = stores.get();
            StoreRendezvous rendezvous = new StoreRendezvous(store.withPrefix(prefix), store::close, place, !served);
            try {
                return rendezvous.callRoll(deadline);
            } catch (JcclException e) {
                // The server may have been that of the init before this one, which rank 0 had yet to close.
                if (!rendezvous.storeFailed() || place.rank() == 0) {
                    throw e;
                }
                deadline.setPhase("trying to reach rank 0 again, as " + e.getMessage(), 0);
                deadline.pause();
            }
        }
    }

    TcpStore serve(StartupDeadline deadline) {
        deadline.setPhase("opening the job's store");
        try {
            return TcpStore.serve(endpoint.listenAddress());
        } catch (JcclException e) {
            throw deadline.explain(e);
        }
    }

    private Store connect(StartupDeadline deadline) {
        if (served) {
            deadline.setPhase("connecting to the launcher's store at " + endpoint);
        } else {
            deadline.setPhase("connecting to rank 0's store at " + endpoint, 0);
        }
        return connectInThisPhase(deadline);
    }

    Store connectInThisPhase(StartupDeadline deadline) {
        deadline.check();
        try {
            return TcpStore.connect(
                    InetSocketAddress.createUnresolved(endpoint.host(), endpoint.port()),
                    Duration.ofNanos(Math.max(1, deadline.remainingNanos())));
        } catch (JcclException e) {
            throw AddressAdvice.forClient(deadline.explain(e), endpoint, setting);
        }
    }

    /** Only a hint for choosing an interface, so rank 0 does without if its own name is unknown to it. */
    private @Nullable InetAddress resolve(StartupDeadline deadline) {
        deadline.setPhase("looking up " + endpoint.host());
        try {
            return BlockingCallRunner.call("resolve", deadline, () -> InetAddress.getByName(endpoint.host()));
        } catch (JcclException e) {
            if (e.getCause() instanceof UnknownHostException) {
                return null;
            }
            throw e;
        }
    }
}
