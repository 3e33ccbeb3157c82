package io.jccl.internal.transport.tcp;

import static io.jccl.internal.transport.Endpoint.Context.SIGNATURES;
import static io.jccl.testing.Conditions.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jccl.JcclException;
import io.jccl.internal.os.Memory;
import io.jccl.internal.os.NativeLibrary;
import io.jccl.internal.socket.Frames;
import io.jccl.internal.socket.Greeting;
import io.jccl.internal.transport.Endpoint;
import io.jccl.internal.transport.Operation;
import io.jccl.testing.Proc;
import io.jccl.testing.Rig;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Real transports on loopback, and plain sockets that stand in for ranks and for strangers. */
class TcpTransportTest {
    private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();
    private static final byte[] SECRET = FakeWire.bytes(new Random(1), Greeting.SECRET_BYTES);
    private static final Duration PATIENCE = Duration.ofMinutes(2);

    /** The stream of the first endpoint's first context. */
    private static final int STREAM = 0;

    private final Random random = new Random(1);
    private final List<TcpTransport> transports = new ArrayList<>();
    private final List<Endpoint> endpoints = new ArrayList<>();
    private final List<Socket> sockets = new ArrayList<>();

    /** The transport has only their addresses. */
    private final List<ByteBuffer> buffers = new CopyOnWriteArrayList<>();

    private Duration connectLimit = PATIENCE;

    @BeforeAll
    static void loadLibrary() {
        NativeLibrary.load();
    }

    @AfterEach
    void closeAll() {
        transports.forEach(transport -> transport.close(0));
        transports.clear();
        endpoints.clear();
        sockets.forEach(Frames::closeQuietly);
        buffers.clear();
    }

    @Test
    void twoRanksThatConnectAtOnceAgreeInWhateverOrderTheyRun() {
        for (int round = 0; round < 40; round++) {
            start(2);
            List<Operation> sends = List.of(send(0, 1, message(0, 100)), send(1, 0, message(1, 100)));
            for (int polls = 0; polls < 8; polls++) {
                transports.get(random.nextInt(2)).poll();
            }
            sends.forEach(this::await);
            assertReceives(0, 1, message(1, 100));
            assertReceives(1, 0, message(0, 100));
            closeAll();
        }
    }

    @Test
    void everyRankSendsShortAndLongMessagesToEveryOtherAtOnce() {
        int size = 5;
        int[] lengths = {0, 7, 100_000, 1 << 20, 3};
        start(size);
        Rig.threads(size, rank -> {
            List<Operation> sends = new ArrayList<>();
            for (int length : lengths) {
                for (int step = 1; step < size; step++) {
                    sends.add(send(rank, (rank + step) % size, message(rank, length)));
                }
            }
            for (int length : lengths) {
                for (int step = 1; step < size; step++) {
                    assertReceives(rank, (rank + step) % size, message((rank + step) % size, length));
                }
            }
            sends.forEach(this::await);
            return rank;
        });
    }

    @Test
    void aRankThatNeverPollsStillTakesShortMessages() {
        start(2);
        Operation send = send(0, 1, message(0, 100));
        eventually("the send", () -> {
            transports.get(0).poll();
            return send.isDone();
        });
    }

    @Test
    void anInterruptedThreadLeavesTheConnectionOpen() {
        start(2);
        Thread.currentThread().interrupt();
        try {
            assertConnected(0, 1);
            transports.get(0).sleepUntilReady(PATIENCE.toNanos());
        } finally {
            assertThat(Thread.interrupted()).isTrue();
        }
        assertConnected(1, 0);
    }

    @Test
    void strangersAreDroppedUnanswered() throws IOException {
        start(2);
        Socket silent = connect(0);
        for (byte[] opening : List.of(
                Greeting.hello(new byte[Greeting.SECRET_BYTES], 1),
                Greeting.hello(SECRET, 0),
                Greeting.hello(SECRET, 2),
                Greeting.hello(SECRET, -1),
                new byte[] {1, -1, -1, -1, -1},
                new byte[] {'G'})) {
            Socket stranger = connect(0);
            stranger.getOutputStream().write(opening);
            assertThat(stranger.getInputStream().read()).isEqualTo(-1);
        }
        Socket cutShort = connect(0);
        cutShort.getOutputStream().write(Greeting.hello(SECRET, 1), 0, 20);
        cutShort.shutdownOutput();
        assertThat(cutShort.getInputStream().read()).isEqualTo(-1);

        for (int i = 0; i < 70; i++) {
            connect(0);
            // A full backlog would cost a second.
            transports.get(0).sleepUntilReady(1);
        }
        assertThat(silent.getInputStream().read()).isEqualTo(-1);
        assertConnected(1, 0);
    }

    @Test
    void aSecondConnectionCannotTakeARanksPlace() throws IOException {
        start(2);
        assertConnected(1, 0);
        Socket twin = connect(0);
        twin.getOutputStream().write(Greeting.hello(SECRET, 1));
        assertThat(twin.getInputStream().read()).isEqualTo(-1);
        assertConnected(0, 1);
    }

    @Test
    void aBadFrameEndsOnlyItsOwnConnection() throws IOException {
        start(4);
        Socket boastful = greetRankZeroAs(2);
        boastful.getOutputStream().write(new byte[] {(byte) FrameKind.EAGER.code, 127, -1, -1, -1});
        Socket cutShort = greetRankZeroAs(3);
        cutShort.getOutputStream().write(FakeWire.frame(FrameKind.EAGER, STREAM, 0, new byte[100]), 0, 50);
        cutShort.shutdownOutput();

        assertThat(boastful.getInputStream().read()).isEqualTo(-1);
        assertThat(cutShort.getInputStream().read()).isEqualTo(-1);
        assertThatThrownBy(() -> assertReceives(0, 2, new byte[100]))
                .isInstanceOf(JcclException.class)
                .hasMessage("the connection to rank 2 has ended: a frame claims 2147483647 bytes");
        assertThatThrownBy(() -> assertReceives(0, 3, new byte[100]))
                .hasMessage("the connection to rank 3 has ended: a frame was cut short");
        assertConnected(0, 1);
    }

    @Test
    void aRankThatWasDroppedBeforeItsWelcomeConnectsAgain() throws Exception {
        try (ServerSocket listener = new ServerSocket(0, 8, LOOPBACK)) {
            start(1, listener.getLocalSocketAddress());
            byte[] expected = FakeWire.frame(FrameKind.EAGER, STREAM, 0, message(0, 10));
            Future<byte[]> received = Rig.inThread(() -> {
                listener.accept().close();
                try (Socket second = listener.accept()) {
                    second.getInputStream().readNBytes(Greeting.hello(SECRET, 0).length);
                    second.getOutputStream().write(Greeting.welcome());
                    return second.getInputStream().readNBytes(expected.length);
                }
            });
            await(send(0, 1, message(0, 10)));
            assertThat(Rig.result(received)).isEqualTo(expected);
        }
    }

    @Test
    void aPortThatNeverAdmitsTheRankIsNamed() throws IOException {
        connectLimit = Duration.ofMillis(100);
        try (ServerSocket listener = new ServerSocket(0, 8, LOOPBACK)) {
            start(1, listener.getLocalSocketAddress());
            var unused = Rig.inThread(() -> {
                while (true) {
                    listener.accept().close();
                }
            });
            assertThatThrownBy(() -> await(send(0, 1, new byte[1])))
                    .hasMessageStartingWith("cannot connect to rank 1 at " + LOOPBACK.getHostAddress() + " port "
                            + listener.getLocalPort()
                            + ": what listens there did not admit this rank. Check the firewall");
        }
    }

    @Test
    void messagesOutliveTheirSenderAndThenItsEndIsReported() {
        start(2);
        for (int i = 0; i < 8; i++) {
            await(send(0, 1, message(i, 100_000)));
        }
        transports.get(0).close(PATIENCE.toNanos());
        for (int i = 0; i < 8; i++) {
            assertReceives(1, 0, message(i, 100_000));
        }
        assertThatThrownBy(() -> assertReceives(1, 0, new byte[1]))
                .hasMessageStartingWith("the connection to rank 0 has ended: ");
    }

    /** The kernel throws away what a closed socket has yet to send, as soon as anything arrives for it. */
    @Test
    void whatWasSentBeforeCloseReachesASlowReaderThatIsStillSending() throws IOException {
        start(2);
        Socket slow = greetRankZeroAs(1);
        byte[] last = message(0, 12_000);
        await(send(0, 1, last));
        endpoints.get(0).close();
        TcpTransport closing = transports.get(0);
        Future<Boolean> closed = Rig.inThread(() -> {
            closing.close(PATIENCE.toNanos());
            return true;
        });
        int port = closing.self().address().getPort();
        eventually("the port to close", () -> Proc.listeners().stream().noneMatch(listener -> listener.port() == port));

        // Together they earn credit, which can no longer be sent.
        for (int i = 0; i < 6; i++) {
            slow.getOutputStream().write(FakeWire.frame(FrameKind.EAGER, STREAM, 0, new byte[100_000]));
            Rig.sleep(Duration.ofMillis(20));
        }

        assertThat(slow.getInputStream().readAllBytes()).isEqualTo(FakeWire.frame(FrameKind.EAGER, STREAM, 0, last));
        slow.close();
        assertThat(Rig.result(closed)).isTrue();
    }

    /** Starts that many ranks. Those at the other addresses come after them. */
    private void start(int count, SocketAddress... others) {
        List<TcpPeer> peers = new ArrayList<>();
        for (int rank = 0; rank < count; rank++) {
            transports.add(new TcpTransport(
                    rank, count + others.length, "rank " + rank, LOOPBACK, SECRET, connectLimit.toNanos()));
            peers.add(transports.get(rank).self());
        }
        for (SocketAddress other : others) {
            peers.add(new TcpPeer("rank " + peers.size(), (InetSocketAddress) other));
        }
        for (TcpTransport transport : transports) {
            transport.start(peers);
            endpoints.add(transport.openEndpoint());
        }
    }

    private Socket connect(int rank) throws IOException {
        Socket socket = new Socket();
        sockets.add(socket);
        // What it has not read then stays with the sender's kernel.
        socket.setReceiveBufferSize(2048);
        socket.setSoTimeout(30_000);
        socket.connect(transports.get(rank).self().address());
        return socket;
    }

    private Socket greetRankZeroAs(int rank) throws IOException {
        Socket socket = connect(0);
        socket.getOutputStream().write(Greeting.hello(SECRET, rank));
        assertThat(socket.getInputStream().readNBytes(Frames.HEADER_BYTES)).isEqualTo(Greeting.welcome());
        return socket;
    }

    private Operation send(int from, int to, byte[] message) {
        ByteBuffer buffer = buffer(message.length).put(0, message);
        return endpoints
                .get(from)
                .send(new Endpoint.Address(to, 0, 0), SIGNATURES, Memory.addressOf(buffer), message.length);
    }

    private void assertReceives(int rank, int from, byte[] expected) {
        ByteBuffer buffer = buffer(expected.length);
        await(endpoints
                .get(rank)
                .recv(new Endpoint.Address(from, 0, 0), SIGNATURES, Memory.addressOf(buffer), expected.length));
        byte[] actual = new byte[expected.length];
        buffer.get(actual);
        assertThat(Arrays.mismatch(actual, expected)).isNegative();
    }

    private void assertConnected(int from, int to) {
        await(send(from, to, message(from, 100)));
        assertReceives(to, from, message(from, 100));
    }

    private void await(Operation operation) {
        eventually("an operation", () -> {
            transports.forEach(TcpTransport::poll);
            return operation.isDone();
        });
    }

    private ByteBuffer buffer(int bytes) {
        ByteBuffer buffer = ByteBuffer.allocateDirect(Math.max(1, bytes));
        buffers.add(buffer);
        return buffer;
    }

    private static byte[] message(int seed, int length) {
        byte[] bytes = new byte[length];
        new SplittableRandom(seed).nextBytes(bytes);
        return bytes;
    }
}
