package io.jccl.store;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;

/** Stores on loopback, for tests. */
public final class Stores {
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

    /** Every key and its value, as any client can get them. A key that is deleted meanwhile is left out. */
    public static Map<String, byte[]> contents(TcpStore store) {
        Timeout deadline = new Timeout(LONG);
        Map<String, byte[]> contents = new HashMap<>();
        try (ClientConnection connection = new ClientConnection()) {
            connection.connect(loopback(store.port()), deadline);
            connection.send(RequestType.LIST_KEYS.encode(0), deadline);
            for (long left = connection.receive(Long.BYTES, deadline).getLong(); left > 0; left--) {
                String key = new String(connection.receiveValue(deadline), StandardCharsets.UTF_8).substring(1);
                byte[] missing = bytes("a value that nobody sets");
                byte[] value = store.compareSet(key, missing, missing);
                if (!Arrays.equals(value, missing)) {
                    contents.put(key, value);
                }
            }
            return contents;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static byte[] bytes(String text) {
        return text.getBytes(StandardCharsets.UTF_8);
    }
}
