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
        /** The other side closed without a welcome: its own connection is on the way, or a flood of strangers crowded this out. */
        REFUSED,
        OPEN,
        /** This side has finished sending, and only reads. */
        CLOSING,
        ENDED
    }

    private static final long RETRY_NANOS = 100_000_000;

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
    private int refusals;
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
        return state == State.OPEN || state == State.CLOSING;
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
                case REFUSED -> retryIfDue();
                case OPEN -> exchange();
                case CLOSING -> Objects.requireNonNull(reader).read(channel());
                case ENDED -> {}
            }
        } catch (IOException | RuntimeException | OutOfMemoryError e) {
            end(e);
        }
    }

    /** Takes the connection that the other rank has made, unless this side's is to be kept. */
    boolean adopt(SocketChannel accepted) {
        boolean connecting = state == State.CONNECTING || state == State.GREETING;
        if (isOpen() || state == State.ENDED || (connecting && common.rank() < peerRank)) {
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
                key().interestOps(SelectionKey.OP_READ);
                enter(State.CLOSING);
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
        } else if (System.nanoTime() - sinceNanos > common.connectNanos()) {
            throw new SocketTimeoutException("no answer in " + Durations.format(common.connectNanos()));
        }
    }

    private void greet() throws IOException {
        key().interestOps(SelectionKey.OP_READ);
        answer.clear();
        enter(State.GREETING);
        try {
            channel().write(ByteBuffer.wrap(Greeting.hello(common.secret(), common.rank())));
        } catch (IOException reset) {
            noteRefusal();
        }
    }

    /** It has no limit of its own. The other rank's kernel has answered, so that rank is only slow, or stopped. */
    private void readAnswer() throws IOException {
        boolean closed;
        try {
            closed = channel().read(answer) < 0;
        } catch (IOException reset) {
            closed = true;
        }
        if (closed) {
            noteRefusal();
        } else if (!answer.hasRemaining() && Greeting.isWelcome(answer.array())) {
            open();
        } else if (!answer.hasRemaining()) {
            throw notAdmitted();
        }
    }

    /** The limit is a count, so that the time for which either rank is stopped does not use it up. */
    private void noteRefusal() throws ProtocolException {
        if (++refusals > common.connectNanos() / RETRY_NANOS + 1) {
            throw notAdmitted();
        }
        closeChannel();
        enter(State.REFUSED);
    }

    private void retryIfDue() throws IOException {
        if (System.nanoTime() - sinceNanos > RETRY_NANOS) {
            connectIfNeeded();
        }
    }

    private static ProtocolException notAdmitted() {
        return new ProtocolException("what listens there did not admit this rank");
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
