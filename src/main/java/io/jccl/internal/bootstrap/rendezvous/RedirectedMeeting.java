package io.jccl.internal.bootstrap.rendezvous;

import io.jccl.JcclException;
import io.jccl.internal.spi.Wire;
import io.jccl.store.Store;
import io.jccl.store.TcpStore;

/**
 * A {@link TcpMeeting} for ranks that all know one machine, but not whether rank 0 is on it. One rank there serves a
 * <em>first</em> store, in which rank 0 writes where the job's store is. Usually that rank is rank 0, and the two stores
 * are one. Otherwise it closes the first store after the roll call, by when every rank has read it.
 *
 * @param first the meeting at the machine that all ranks know
 * @param servesFirst whether this rank is the one that serves there
 * @param ownHost the name by which other machines know this one
 */
public record RedirectedMeeting(TcpMeeting first, boolean servesFirst, String ownHost) {
    public Launch open(RankAssignment place, StartupDeadline deadline) {
        deadline.setRank(place.rank());
        if (place.rank() == 0) {
            return serveAsRankZero(place, deadline);
        }
        if (!servesFirst) {
            return follow(place, deadline);
        }
        TcpStore store = first.serve(deadline);
        try (store) {
            return follow(place, deadline);
        }
    }

    private Launch serveAsRankZero(RankAssignment place, StartupDeadline deadline) {
        TcpStore store = (servesFirst ? first : at(new Endpoint(ownHost, 0))).serve(deadline);
        try {
            Endpoint own = servesFirst ? first.endpoint() : new Endpoint(ownHost, store.port());
            byte[] address =
                    new Wire.Writer().putString(own.host()).putInt(own.port()).toBytes();
            if (servesFirst) {
                store.set(key(), address);
            } else {
                deadline.setPhase("leaving its address in the store at " + first.endpoint());
                try (Store other = first.connectInThisPhase(deadline)) {
                    write(other, address, deadline);
                }
            }
            return at(own).open(place, true, deadline, () -> store);
        } catch (RuntimeException e) {
            store.close();
            throw e;
        }
    }

    private void write(Store store, byte[] address, StartupDeadline deadline) {
        DeadlineStoreClient client = new DeadlineStoreClient(store);
        try {
            client.run(deadline, () -> {
                store.set(key(), address);
                return true;
            });
        } finally {
            client.close();
        }
    }

    private Launch follow(RankAssignment place, StartupDeadline deadline) {
        Wire.Reader address = new Wire.Reader(read(deadline));
        return at(new Endpoint(address.getString(), address.getInt())).open(place, true, deadline);
    }

    private byte[] read(StartupDeadline deadline) {
        while (true) {
            deadline.setPhase("asking the store at " + first.endpoint() + " for rank 0's address", 0);
            try (Store store = first.connectInThisPhase(deadline)) {
                DeadlineStoreClient client = new DeadlineStoreClient(store);
                try {
                    return client.run(deadline, () -> client.await(key()));
                } catch (JcclException e) {
                    // The server may have been that of the init before this one.
                    if (!client.storeFailed()) {
                        throw e;
                    }
                } finally {
                    client.close();
                }
            }
            deadline.pause();
        }
    }

    private TcpMeeting at(Endpoint endpoint) {
        return new TcpMeeting(endpoint, false, first.prefix(), first.setting());
    }

    private String key() {
        return first.prefix() + "/jccl/address";
    }
}
