package io.jccl.internal.socket;

import io.jccl.internal.os.EventLoop;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * Listens at a free port of one address, and passes on the connections that {@linkplain Greeting greet} as ranks of the job.
 * Until then a connection is a stranger. It costs a few bytes, there are only so many, and it is dropped if it stays silent.
 *
 * <p>One thread at a time uses it.
 */
public final class Acceptor implements Closeable {
    /** Takes over a rank's connection, which is still registered with the loop. */
    public interface Listener {
        /** Returns false to have it closed instead. */
        boolean admit(SocketChannel channel, int rank) throws IOException;
    }

    private record Stranger(SocketChannel channel, ByteBuffer hello, long sinceNanos) {}

    private static final int SPARE_STRANGERS = 64;

    /** A rank greets as soon as it has connected, unless its JVM pauses. */
    private static final long SILENCE_NANOS = 60_000_000_000L;

    private final EventLoop loop;
    private final byte[] secret;
    private final int size;
    private final Listener listener;
    private final ServerSocketChannel server;

    /** By the identity of their channels, oldest first. */
    private final Map<SocketChannel, Stranger> strangers = new LinkedHashMap<>();

    /** Takes the number of the job's ranks. */
    public Acceptor(EventLoop loop, InetAddress address, byte[] secret, int size, Listener listener)
            throws IOException {
        this.loop = loop;
        this.secret = secret;
        this.size = size;
        this.listener = listener;
        server = ServerSocketChannel.open();
        try {
            server.bind(new InetSocketAddress(address, 0), size + SPARE_STRANGERS);
            loop.register(server, SelectionKey.OP_ACCEPT);
        } catch (IOException e) {
            server.close();
            throw e;
        }
    }

    public int port() {
        return server.socket().getLocalPort();
    }

    /**
     * Handles a ready key of the port or of a stranger.
     *
     * @throws IOException if no connection can be accepted, most likely because there are no descriptors left
     */
    public void handle(SelectionKey key) throws IOException {
        Stranger stranger = strangers.get(key.channel());
        if (stranger != null) {
            listenTo(stranger);
        } else if (key.channel().equals(server)) {
            acceptWaiting();
        }
    }

    /** Takes the present time, by {@link System#nanoTime}. */
    public void dropSilent(long nowNanos) {
        while (!strangers.isEmpty() && nowNanos - oldest().sinceNanos() > SILENCE_NANOS) {
            drop(oldest());
        }
    }

    @Override
    public void close() {
        Frames.closeQuietly(server);
        while (!strangers.isEmpty()) {
            drop(oldest());
        }
    }

    /** A flood of connections must not keep the loop from its other work. */
    private void acceptWaiting() throws IOException {
        SocketChannel channel;
        for (int i = 0; i < size + SPARE_STRANGERS && (channel = server.accept()) != null; i++) {
            Stranger stranger;
            try {
                stranger = new Stranger(channel, ByteBuffer.allocate(Greeting.HELLO_BYTES), System.nanoTime());
                loop.register(channel, SelectionKey.OP_READ);
                strangers.put(channel, stranger);
            } catch (IOException | OutOfMemoryError e) {
                channel.close();
                throw e;
            }
            listenTo(stranger);
            if (strangers.size() > size + SPARE_STRANGERS) {
                drop(oldest());
            }
        }
    }

    private void listenTo(Stranger stranger) {
        boolean keep = false;
        try {
            if (stranger.channel().read(stranger.hello()) < 0) {
                return;
            }
            Greeting.checkStart(stranger.hello());
            if (stranger.hello().hasRemaining()) {
                keep = true;
                return;
            }
            strangers.remove(stranger.channel());
            keep = listener.admit(stranger.channel(), Greeting.rankOf(stranger.hello(), secret, size));
        } catch (IOException e) {
            // Whatever it was, it gets no answer.
        } finally {
            if (!keep) {
                drop(stranger);
            }
        }
    }

    private Stranger oldest() {
        return strangers.values().iterator().next();
    }

    private void drop(Stranger stranger) {
        strangers.remove(stranger.channel());
        Frames.closeQuietly(stranger.channel());
    }
}
