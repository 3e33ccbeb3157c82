package io.jccl.internal.socket;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.internal.os.EventLoop;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.channels.SelectionKey;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class AcceptorTest {
    private static final byte[] SECRET = new byte[Greeting.SECRET_BYTES];
    private static final int PATIENCE_MILLIS = 30_000;

    private final List<Integer> admitted = new ArrayList<>();
    private EventLoop loop;
    private Acceptor acceptor;
    private Socket client;

    @BeforeEach
    void acceptAClient() throws IOException {
        loop = new EventLoop(this::handle);
        acceptor = new Acceptor(
                loop,
                InetAddress.getLoopbackAddress(),
                4,
                (channel, hello) -> !admitted.add(Greeting.rankOf(hello, SECRET, 4)));
        client = new Socket(InetAddress.getLoopbackAddress(), acceptor.port());
        client.setSoTimeout(PATIENCE_MILLIS);
        client.setTcpNoDelay(true);
        assertThat(loop.poll(PATIENCE_MILLIS)).isTrue();
    }

    @AfterEach
    void closeAll() throws IOException {
        client.close();
        acceptor.close();
        loop.close();
    }

    @Test
    void aClientThatNeverSpeaksIsDroppedAfterAMinute() throws IOException {
        acceptor.dropSilent(System.nanoTime() + Duration.ofSeconds(61).toNanos());
        assertThat(client.getInputStream().read()).isEqualTo(-1);
    }

    @Test
    void aRankMayPauseAndThenGreetAByteAtATime() throws IOException {
        acceptor.dropSilent(System.nanoTime() + Duration.ofSeconds(20).toNanos());
        for (byte next : Greeting.hello(SECRET, 3)) {
            assertThat(admitted).isEmpty();
            client.getOutputStream().write(next);
            assertThat(loop.poll(PATIENCE_MILLIS)).isTrue();
        }
        assertThat(admitted).containsExactly(3);
    }

    private void handle(SelectionKey key) {
        try {
            acceptor.handle(key);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
