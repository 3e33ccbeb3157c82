package io.jccl.internal.bootstrap.rendezvous;

import io.jccl.JcclException.Reason;
import io.jccl.internal.job.control.ControlLink;
import io.jccl.internal.spi.BlockingCallRunner;
import io.jccl.internal.spi.Deadline;
import io.jccl.internal.spi.Failure;
import io.jccl.internal.spi.Rendezvous;
import io.jccl.internal.spi.Wire;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Start-up over a {@link ControlLink} of its own, for ranks that already share a key. Unlike a store, it admits nobody else.
 *
 * <p>In an exchange each rank sends its part to rank 0, which sends all the parts back. Messages carry the exchange's number,
 * because the link may repeat one.
 */
public final class LinkRendezvous implements Rendezvous {
    private static final int PART = 0;
    private static final int RESULT = 1;
    private static final int LEFT = 2;

    private final int rank;
    private final int size;
    private final ControlLink link;

    // Guarded by this.
    private final SortedMap<Integer, byte[]> parts = new TreeMap<>();
    private CompletableFuture<List<byte[]>> result = new CompletableFuture<>();
    private int exchange;
    private @Nullable Failure failure;

    public LinkRendezvous(int rank, int size) {
        this.rank = rank;
        this.size = size;
        link = new ControlLink(rank, size, new Receiver());
    }

    /** On rank 0: admits the holders of the key at a free port, which it returns. */
    public int listen(InetAddress address, byte[] key) throws IOException {
        int port = link.listen(address, key);
        link.start();
        return port;
    }

    /** On the other ranks: returns once rank 0 has admitted this one. */
    public void connect(InetSocketAddress rankZero, byte[] key, int timeoutMillis) throws IOException {
        link.connect(rankZero, key, timeoutMillis);
        link.start();
    }

    @Override
    public int rank() {
        return rank;
    }

    @Override
    public int size() {
        return size;
    }

    @Override
    public byte[] broadcast(byte[] bytes, Deadline deadline) {
        return allGather(bytes, deadline).get(0);
    }

    @Override
    public List<byte[]> allGather(byte[] mine, Deadline deadline) {
        List<byte[]> all = BlockingCallRunner.await(contribute(mine), deadline);
        if (all.isEmpty()) {
            throw failure().toException();
        }
        return all;
    }

    /** The news comes after the result of every exchange that this rank finished, so it ends only the later ones. */
    @Override
    public void close() {
        link.sendToAll(departure(rank, Reason.RANK_LEFT));
        link.close();
    }

    /** The future holds every rank's part, or nothing if a rank has gone. */
    private synchronized CompletableFuture<List<byte[]>> contribute(byte[] mine) {
        link.sendToHub(message(PART, exchange).putInt(rank).putBytes(mine).toBytes());
        return result;
    }

    private synchronized Failure failure() {
        return Objects.requireNonNull(failure);
    }

    private synchronized void receive(Wire.Reader in) {
        int kind = in.getInt();
        int number = in.getInt();
        if (failure != null) {
            return;
        }
        if (kind == LEFT) {
            Reason reason = Reason.valueOf(in.getString());
            String deed = reason == Reason.RANK_DIED ? " died" : " has given up";
            failure = Failure.of(reason, "init failed: rank " + number + deed, number);
            result.complete(List.of());
        } else if (kind == PART && number == exchange) {
            collect(in.getInt(), in.getBytes());
        } else if (kind == RESULT && number == exchange) {
            List<byte[]> all = new ArrayList<>();
            while (all.size() < size) {
                all.add(in.getBytes());
            }
            finishExchange(all);
        }
    }

    private void collect(int sender, byte[] part) {
        parts.put(sender, part);
        if (parts.size() == size) {
            Wire.Writer out = message(RESULT, exchange);
            parts.values().forEach(out::putBytes);
            link.sendToAll(out.toBytes());
            finishExchange(List.copyOf(parts.values()));
        }
    }

    private void finishExchange(List<byte[]> all) {
        CompletableFuture<List<byte[]>> finished = result;
        result = new CompletableFuture<>();
        exchange++;
        parts.clear();
        finished.complete(all);
    }

    private static byte[] departure(int ofRank, Reason reason) {
        return message(LEFT, ofRank).putString(reason.name()).toBytes();
    }

    /** The number is that of an exchange, or of the rank that has left. */
    private static Wire.Writer message(int kind, int number) {
        return new Wire.Writer().putInt(kind).putInt(number);
    }

    private final class Receiver implements ControlLink.Listener {
        @Override
        public void onMessage(byte[] message) {
            receive(new Wire.Reader(message));
        }

        @Override
        public void onLost(int lost) {
            byte[] news = departure(lost, Reason.RANK_DIED);
            link.sendToAll(news);
            onMessage(news);
        }

        @Override
        public void onTick() {}
    }
}
