package io.jccl.internal.transport.tcp;

import io.jccl.JcclException;
import io.jccl.internal.os.Durations;
import io.jccl.internal.os.EventLoop;
import io.jccl.internal.socket.Frames;
import io.jccl.internal.socket.Greeting;
import java.io.IOException;
import java.net.ProtocolException;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The connection to one other rank. The first side to have something to send connects. If both do so at once, the lower rank's
 * connection is kept: the higher rank gives up its own, and the lower refuses it.
 */
final class PeerLink {
    private enum State {
        UNCONNECTED,
        CONNECTING,
        /** This side has said hello. */
        GREETING,
        /** The lower rank has refused this side's connection, because its own is on the way. */
        REFUSED,
        OPEN,
        ENDED
    }

    /** What all of a rank's links have in common. */
    @SuppressWarnings("ArrayRecordComponent") // Never compared or changed.
    record Common(EventLoop loop, int rank, byte[] secret, long connectNanos) {}

    final Conversation conversation;

    /** Whether the transport has it among its busy links. */
    boolean listed;

    private final Common common;
    private final int peerRank;
    private final TcpPeer peer;
    private final ByteBuffer answer = ByteBuffer.allocate(Frames.HEADER_BYTES);
    private State state = State.UNCONNECTED;
    private long sinceNanos;
    private @Nullable SocketChannel channel;
    private @Nullable SelectionKey key;
    private @Nullable FrameReader reader;
    private boolean wasOpen;

    /** Why it ended. It publishes {@link #wasOpen}. */
    private volatile @Nullable Throwable end;

    PeerLink(Common common, int peerRank, TcpPeer peer, Conversation conversation) {
        this.common = common;
        this.peerRank = peerRank;
        this.peer = peer;
        this.conversation = conversation;
    }

    boolean isOpen() {
        return state == State.OPEN;
    }

    boolean isBusy() {
        return state != State.ENDED && conversation.isBusy();
    }

    /** Throws if the transfer has not finished and never will. Any thread may ask. */
    boolean isDone(Transfer transfer) {
        Throwable cause = end;
        if (cause == null || transfer.isDone()) {
            return transfer.isDone();
        }
        if (cause instanceof OutOfMemoryError error) {
            throw error;
        }
        throw new JcclException(
                wasOpen
                        ? "the connection to " + peer.name() + " has ended: " + cause.getMessage()
                        : "cannot connect to " + peer.name() + " at "
                                + peer.address().getAddress().getHostAddress() + " port "
                                + peer.address().getPort() + ": " + cause.getMessage()
                                + ". Check the firewall, or choose an interface with JCCL_SOCKET_IFNAME",
                cause);
    }

    /** Does what can be done without waiting. It never throws: an error half-way through a frame ends the link. */
    void advance() {
        try {
            switch (state) {
                case UNCONNECTED -> connectIfNeeded();
                case CONNECTING -> greetIfConnected();
                case GREETING -> readAnswer();
                case REFUSED -> requireInTime("it refused this rank's connection, and made none of its own");
                case OPEN -> exchange();
                case ENDED -> {}
            }
        } catch (IOException | RuntimeException | OutOfMemoryError e) {
            end(e);
        }
    }

    /** Takes the connection that the other rank has made, unless this side's is to be kept. */
    boolean adopt(SocketChannel accepted) {
        boolean connecting = state == State.CONNECTING || state == State.GREETING;
        if (state == State.OPEN || state == State.ENDED || (connecting && common.rank() < peerRank)) {
            return false;
        }
        try {
            use(accepted, SelectionKey.OP_READ);
            // A new socket has room for a few bytes.
            accepted.write(ByteBuffer.wrap(Greeting.welcome()));
            open();
        } catch (IOException | OutOfMemoryError e) {
            end(e);
        }
        return state == State.OPEN;
    }

    /** Tells the other side that nothing more will come. It closes in answer, once it has read all that did. */
    void finishSending() {
        try {
            if (state == State.OPEN) {
                channel().shutdownOutput();
            }
        } catch (IOException e) {
            end(e);
        }
    }

    void end(Throwable cause) {
        if (state != State.ENDED) {
            state = State.ENDED;
            end = cause;
        }
        closeChannel();
    }

    private void connectIfNeeded() throws IOException {
        if (!conversation.writer.isEmpty()) {
            use(SocketChannel.open(), SelectionKey.OP_CONNECT);
            enter(State.CONNECTING);
            if (channel().connect(peer.address())) {
                greet();
            }
        }
    }

    private void greetIfConnected() throws IOException {
        if (channel().finishConnect()) {
            greet();
        } else {
            requireInTime("no answer");
        }
    }

    private void greet() throws IOException {
        channel().write(ByteBuffer.wrap(Greeting.hello(common.secret(), common.rank())));
        key().interestOps(SelectionKey.OP_READ);
        enter(State.GREETING);
    }

    /** It has no limit of its own. The other rank's kernel has answered, so that rank is only slow, or stopped. */
    private void readAnswer() throws IOException {
        boolean closed = channel().read(answer) < 0;
        if (closed && common.rank() > peerRank) {
            closeChannel();
            enter(State.REFUSED);
        } else if (closed || (!answer.hasRemaining() && !Greeting.isWelcome(answer.array()))) {
            throw new ProtocolException("what listens there did not admit this rank");
        } else if (!answer.hasRemaining()) {
            open();
        }
    }

    private void open() throws IOException {
        reader = new FrameReader(conversation);
        wasOpen = true;
        enter(State.OPEN);
        exchange();
    }

    /** If a write fails, the other side has closed. What it sent before that must still be read. */
    private void exchange() throws IOException {
        IOException writeError = tryToWrite();
        Objects.requireNonNull(reader).read(channel());
        writeError = writeError != null ? writeError : tryToWrite();
        if (writeError != null) {
            Objects.requireNonNull(reader).read(channel());
            throw writeError;
        }
        int wanted = SelectionKey.OP_READ | (conversation.writer.isEmpty() ? 0 : SelectionKey.OP_WRITE);
        if (key().interestOps() != wanted) {
            key().interestOps(wanted);
            common.loop().wake();
        }
    }

    private @Nullable IOException tryToWrite() {
        try {
            conversation.writer.write(channel());
            return null;
        } catch (IOException e) {
            return e;
        }
    }

    private void use(SocketChannel next, int operations) throws IOException {
        closeChannel();
        channel = next;
        next.socket().setTcpNoDelay(true);
        key = common.loop().register(next, operations);
        key.attach(this);
        common.loop().wake();
    }

    private void enter(State next) {
        state = next;
        sinceNanos = System.nanoTime();
    }

    private void requireInTime(String symptom) throws SocketTimeoutException {
        if (System.nanoTime() - sinceNanos > common.connectNanos()) {
            throw new SocketTimeoutException(symptom + " in " + Durations.format(common.connectNanos()));
        }
    }

    private void closeChannel() {
        if (channel != null) {
            Frames.closeQuietly(channel);
        }
    }

    private SocketChannel channel() {
        return Objects.requireNonNull(channel);
    }

    private SelectionKey key() {
        return Objects.requireNonNull(key);
    }
}
