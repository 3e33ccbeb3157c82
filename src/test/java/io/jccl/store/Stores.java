package io.jccl.store;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.time.Duration;

/** Stores on loopback, for tests. */
final class Stores {
    /** A timeout that a passing test never reaches. */
    static final Duration LONG = Duration.ofSeconds(90);

    private Stores() {}

    static InetSocketAddress loopback(int port) {
        return new InetSocketAddress(InetAddress.getLoopbackAddress(), port);
    }

    static TcpStore serve() {
        return TcpStore.serve(loopback(0));
    }

    static TcpStore connect(int port) {
        return TcpStore.connect(loopback(port), LONG);
    }

    static byte[] bytes(String text) {
        return text.getBytes(StandardCharsets.UTF_8);
    }
}
