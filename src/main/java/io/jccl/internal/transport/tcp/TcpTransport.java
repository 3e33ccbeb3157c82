package io.jccl.internal.transport.tcp;

import io.jccl.JcclException;
import io.jccl.internal.cuda.Address;
import io.jccl.internal.os.Daemon;
import io.jccl.internal.os.EventLoop;
import io.jccl.internal.os.Log;
import io.jccl.internal.os.Memory;
import io.jccl.internal.socket.Acceptor;
import io.jccl.internal.socket.Frames;
import io.jccl.internal.socket.Greeting;
import io.jccl.internal.transport.Endpoint;
import io.jccl.internal.transport.Operation;
import io.jccl.internal.transport.Transport;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.nio.channels.ClosedSelectorException;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The transport over TCP. A thread that waits reads and writes the sockets that it needs itself, and after a while sleeps in a
 * selector. A background thread looks at all sockets now and then, so that a rank which is computing still accepts connections
 * and takes early messages. It is not woken by traffic, which would cost each message a context switch.
 */
public final class TcpTransport implements Transport {
    private static final int STREAMS_PER_PORT = Endpoint.Context.values().length;

    /** What a rank holds at most of the messages that it has not asked for, from all other ranks together and from one. */
    private static final int EARLY_BYTES = 4 << 20;

    private static final int EARLY_BYTES_PER_PEER = 1 << 20;
    private static final long LOOK_NANOS = 50_000_000;

    private final int rank;
    private final int windowBytes;
    private final EventLoop loop;
    private final Acceptor acceptor;
    private final PeerLink.Common common;
    private final TcpPeer self;
    private final @Nullable PeerLink[] links;

    /** Held by the one thread that may be in the selector. It is taken before this object's monitor, never after. */
    private final ReentrantLock selecting = new ReentrantLock();

    private final List<PeerLink> busyLinks = new ArrayList<>();
    private final Set<Integer> openPorts = new HashSet<>();
    private List<TcpPeer> peers = List.of();
    private int nextPort;
    private volatile boolean busy;

    /** Whether a busy link has no connection yet, and so may be waiting for one to be accepted. */
    private volatile boolean connecting;

    private volatile boolean closed;
    private @Nullable Daemon background;

    /**
     * Listens at a free port of that address. Nothing is accepted before {@link #start}.
     *
     * @param name this rank's, for people
     * @param connectNanos how long another machine has to answer a request to connect
     */
    public TcpTransport(int rank, int size, String name, InetAddress address, byte[] secret, long connectNanos) {
        this.rank = rank;
        windowBytes = Math.min(EARLY_BYTES_PER_PEER, EARLY_BYTES / size);
        links = new PeerLink[size];
        EventLoop opened = null;
        try {
            opened = new EventLoop(this::handle);
            acceptor = new Acceptor(
                    opened, address, size, (channel, hello) -> admit(channel, Greeting.rankOf(hello, secret, size)));
        } catch (IOException e) {
            if (opened != null) {
                Frames.closeQuietly(opened);
            }
            throw new JcclException("cannot listen at " + address.getHostAddress() + ": " + e.getMessage(), e);
        }
        loop = opened;
        common = new PeerLink.Common(loop, rank, secret, connectNanos);
        self = new TcpPeer(name, new InetSocketAddress(address, acceptor.port()));
    }

    /** What the other ranks need to reach this one. */
    public TcpPeer self() {
        return self;
    }

    /** Takes every rank's {@link #self}. */
    public synchronized void start(List<TcpPeer> everyone) {
        peers = everyone;
        background = Daemon.start("tcp", this::lookUntilClosed);
    }

    /** No port is used twice, so every generation is 0. */
    @Override
    public synchronized Endpoint openEndpoint() {
        openPorts.add(nextPort);
        return new TcpEndpoint(new Endpoint.Address(rank, nextPort++, 0));
    }

    @Override
    public void poll() {
        if (connecting) {
            select(0);
        }
        if (busy) {
            advanceBusyLinks();
        }
    }

    @Override
    public boolean sleepUntilReady(long nanos) {
        return select(Math.max(1, TimeUnit.NANOSECONDS.toMillis(nanos)));
    }

    @Override
    public boolean allowsAnyThread() {
        return true;
    }

    @Override
    public boolean isBusy() {
        return busy;
    }

    @Override
    public boolean concernsThisThread() {
        return false;
    }

    /**
     * Stops sending, and waits for that long at most until the other ranks have read everything. A send is done once the kernel
     * has it, and closing a socket at which input still arrives would throw that away. Repeatable.
     *
     * @return the names of the ranks that have not
     */
    public List<String> drain(long waitNanos) {
        synchronized (this) {
            acceptor.close();
            forEachLink(PeerLink::finishSending);
        }
        for (long start = System.nanoTime(); !stillReading().isEmpty() && System.nanoTime() - start < waitNanos; ) {
            if (!select(1)) {
                LockSupport.parkNanos(LOOK_NANOS / 20);
            }
        }
        return stillReading();
    }

    /** Ends every connection, after a {@link #drain} of that length. Repeatable. */
    public void close(long waitNanos) {
        drain(waitNanos);
        Daemon thread;
        synchronized (this) {
            closed = true;
            thread = background;
            IOException cause = new IOException("this rank has left the job");
            forEachLink(link -> link.end(cause));
        }
        Frames.closeQuietly(loop);
        if (thread != null) {
            LockSupport.unpark(thread);
            thread.awaitEnd(10 * LOOK_NANOS);
        }
    }

    private void lookUntilClosed() {
        while (!closed) {
            try {
                select(0);
                synchronized (this) {
                    acceptor.dropSilent(System.nanoTime());
                }
            } catch (OutOfMemoryError e) {
                // The program has filled the heap, and may recover.
            }
            LockSupport.parkNanos(LOOK_NANOS);
        }
    }

    /** Handles the sockets that are ready, or become so within that time. Returns false if another thread is doing so. */
    private boolean select(long millis) {
        if (!selecting.tryLock()) {
            return false;
        }
        try {
            if (millis == 0) {
                loop.handleReady();
            } else {
                loop.poll(millis);
            }
            return true;
        } catch (IOException | ClosedSelectorException e) {
            synchronized (this) {
                forEachLink(link -> link.end(e));
            }
            return false;
        } finally {
            selecting.unlock();
        }
    }

    private synchronized void handle(SelectionKey key) {
        if (!key.isValid()) {
            return;
        }
        if (key.attachment() instanceof PeerLink link) {
            link.advance();
            return;
        }
        try {
            acceptor.handle(key);
        } catch (IOException e) {
            // The ranks that it refuses from now on say that they cannot connect.
            Log.warning(self.name() + " cannot accept connections from other ranks: " + e.getMessage());
            acceptor.close();
        }
    }

    private boolean admit(SocketChannel channel, int peer) {
        return peer != rank && linkTo(peer).adopt(channel);
    }

    private synchronized void advanceBusyLinks() {
        boolean anyConnecting = false;
        int kept = 0;
        for (int i = 0; i < busyLinks.size(); i++) {
            PeerLink link = busyLinks.get(i);
            if (link.isBusy()) {
                link.advance();
            }
            link.listed = link.isBusy();
            if (link.listed) {
                anyConnecting |= !link.isOpen();
                busyLinks.set(kept++, link);
            }
        }
        while (busyLinks.size() > kept) {
            busyLinks.remove(busyLinks.size() - 1);
        }
        busy = kept > 0;
        connecting = anyConnecting;
    }

    private synchronized Operation start(int peer, Transfer transfer, boolean sending) {
        PeerLink link = linkTo(peer);
        try {
            if (sending) {
                link.conversation.send(transfer);
            } else {
                link.conversation.recv(transfer);
            }
            if (!link.listed) {
                busyLinks.add(link);
                link.listed = true;
                busy = true;
            }
        } catch (ProtocolException | OutOfMemoryError e) {
            link.end(e);
        }
        return new Operation() {
            @Override
            public boolean isDone() {
                return link.isDone(transfer);
            }

            @Override
            public void cancel() {
                synchronized (TcpTransport.this) {
                    link.conversation.cancel(transfer);
                }
            }
        };
    }

    private PeerLink linkTo(int peer) {
        PeerLink link = links[peer];
        if (link == null) {
            link = new PeerLink(common, peer, peers.get(peer), new Conversation(windowBytes, this::isOpenStream));
            links[peer] = link;
        }
        return link;
    }

    private boolean isOpenStream(int stream) {
        return openPorts.contains(stream / STREAMS_PER_PORT);
    }

    private synchronized List<String> stillReading() {
        return IntStream.range(0, links.length)
                .filter(peer -> links[peer] != null && links[peer].isOpen())
                .mapToObj(peer -> peers.get(peer).name())
                .toList();
    }

    private synchronized void closePort(int port) {
        if (openPorts.remove(port)) {
            forEachLink(link -> link.conversation.forget(port));
        }
    }

    private void forEachLink(Consumer<PeerLink> action) {
        for (PeerLink link : links) {
            if (link != null) {
                action.accept(link);
            }
        }
    }

    @SuppressWarnings("EnumOrdinal") // Streams pass only between ranks of one version, which start-up checks.
    private static int stream(Endpoint.Address receiver, Endpoint.Context context) {
        return receiver.port() * STREAMS_PER_PORT + context.ordinal();
    }

    private final class TcpEndpoint implements Endpoint {
        private final Address own;
        private volatile boolean abandoned;

        TcpEndpoint(Address own) {
            this.own = own;
        }

        @Override
        public Address address() {
            return own;
        }

        @Override
        public Operation send(Address to, Context context, long address, int bytes) {
            return start(to.rank(), new Transfer(own.port(), stream(to, context), Memory.view(address, bytes)), true);
        }

        @Override
        public Operation recv(Address from, Context context, long address, int bytes) {
            return start(
                    from.rank(), new Transfer(own.port(), stream(own, context), Memory.view(address, bytes)), false);
        }

        @Override
        public void poll() {
            TcpTransport.this.poll();
        }

        @Override
        public void abandon() {
            abandoned = true;
            closePort(own.port());
        }

        @Override
        public boolean isAbandoned() {
            return abandoned;
        }

        @Override
        public void close() {
            closePort(own.port());
        }
    }
}
