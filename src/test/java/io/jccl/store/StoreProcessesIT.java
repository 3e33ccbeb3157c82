package io.jccl.store;

import static io.jccl.store.Stores.LONG;
import static io.jccl.store.Stores.bytes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jccl.JcclException;
import io.jccl.testing.Job;
import io.jccl.testing.Running;
import java.io.File;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** A server in a JVM of its own with a 64 MiB heap, and a file shared by several JVMs. */
@Timeout(180)
class StoreProcessesIT {
    private final List<AutoCloseable> opened = new ArrayList<>();

    @AfterEach
    void closeAll() throws Exception {
        for (AutoCloseable resource : opened) {
            resource.close();
        }
    }

    @Test
    void aFullServerDropsOnlyTheConnectionsThatMisbehave() throws IOException {
        TcpStore client = startServer();
        int port = client.port();
        Socket silent = dial(port);
        Caller<byte[]> waiting = new Caller<>(() -> client.get("end", LONG)).awaitInside("get");
        // Just over half a region each is the size that wastes most of G1's heap.
        byte[] awkward = new byte[(512 << 10) + 1];
        assertThatThrownBy(() -> IntStream.range(0, 100).forEach(i -> client.set("fill" + i, awkward)))
                .hasMessageContainingAll("fill31", "the store is full");

        Socket web = dial(port);
        web.getOutputStream().write(bytes("GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"));
        assertDropped(web);
        Socket boastful = greet(port);
        send(boastful, startOfSet(1L << 40));
        assertDropped(boastful);

        List<Socket> stalled = new ArrayList<>();
        for (int i = 0; i < 200; i++) {
            stalled.add(greet(port));
            send(stalled.get(i), startOfSet(i < 100 ? awkward.length : Limits.VALUE_BYTES));
        }
        assertDropped(stalled.get(0));
        Socket deaf = greet(port);
        for (int i = 0; i < 1000; i++) {
            send(deaf, RequestType.GET.encode(0, bytes("/fill0")));
        }

        client.set("end", bytes("done"));
        assertThat(waiting.result()).asString().isEqualTo("done");
        send(silent, RequestType.VALIDATE.encode(RequestType.MAGIC));
        assertAnswers(silent);
    }

    @Test
    void connectionsPastTheLimitAreRefusedAfterSilentOnesHaveMadeWay() throws IOException {
        TcpStore client = startServer();
        Socket silent = dial(client.port());
        // The server's own client holds one connection, and ours another.
        for (int i = 2; i < Limits.CONNECTIONS; i++) {
            assertAnswers(greet(client.port()));
        }
        assertDropped(silent);
        assertDropped(dial(client.port()));
        assertThat(client.add("n", 1)).isEqualTo(1);
    }

    @Test
    void aThousandClientsMeetAndFetchOneLargeValue() {
        TcpStore first = startServer();
        byte[] roster = new byte[300_000];
        new Random(1).nextBytes(roster);
        int clients = 1024;
        long startNanos = System.nanoTime();
        List<Caller<Boolean>> callers = IntStream.range(0, clients)
                .mapToObj(rank -> new Caller<>(() -> {
                    try (TcpStore store = Stores.connect(first.port())) {
                        store.set("rank" + rank, new byte[300]);
                        if (store.add("arrived", 1) == clients) {
                            store.set("roster", roster);
                        }
                        return Arrays.equals(store.get("roster", LONG), roster);
                    }
                }))
                .toList();
        assertThat(callers).allMatch(Caller::result);
        System.out.println(clients + " clients took " + (System.nanoTime() - startNanos) / 1_000_000 + " ms");
    }

    @Test
    void aStoppedServerFailsCallsByTheirDeadline() {
        int port = startServer().port();
        String pid = String.valueOf(((Running) opened.get(0)).process().pid());
        try (TcpStore client = TcpStore.connect(Stores.loopback(port), Duration.ofSeconds(1))) {
            Job.command("sh", "-c", "kill -STOP " + pid).run().succeeded();
            assertThatThrownBy(() -> client.set("k", new byte[Limits.VALUE_BYTES]))
                    .isInstanceOf(JcclException.class)
                    .hasMessageEndingWith("does not answer");
        } finally {
            Job.command("sh", "-c", "kill -CONT " + pid).run().succeeded();
        }
    }

    @Test
    void processesAndTheirThreadsCountTogetherInOneFile(@TempDir Path folder) {
        Path file = folder.resolve("store");
        List<Running> counters = IntStream.range(0, 3)
                .mapToObj(i -> Job.main(Counter.class, file.toString()).start())
                .toList();
        opened.addAll(counters);
        counters.forEach(counter -> counter.await().succeeded());
        try (FileStore store = FileStore.open(file)) {
            assertThat(store.add("n", 0)).isEqualTo(3 * 2 * 500);
        }
    }

    @Test
    void aServerOutlivesAFullHeapAndStillAnswersItsWaiters(@TempDir Path folder) throws IOException {
        Path free = folder.resolve("free");
        Running server = Job.main(ServeWithAFullHeap.class, free.toString())
                .jvm("-Xmx16m")
                .start();
        opened.add(server);
        int port = Integer.parseInt(
                server.awaitOutput(output -> output.endsWith("\n")).strip());
        TcpStore client = Stores.connect(port);
        opened.add(client);
        Caller<byte[]> waiting = new Caller<>(() -> client.get("end", LONG)).awaitInside("awaitKey");
        client.set("fill", bytes("now"));
        server.awaitOutput(output -> output.contains("full"));

        assertThatThrownBy(() -> client.set("large", new byte[Limits.VALUE_BYTES]))
                .isInstanceOf(JcclException.class);
        Files.createFile(free);
        server.awaitOutput(output -> output.contains("freed"));

        client.set("end", bytes("done"));
        assertThat(waiting.result()).asString().isEqualTo("done");
        assertThat(client.get("fill", LONG)).asString().isEqualTo("now");
        assertThat(client.contains("large")).isFalse();
    }

    private TcpStore startServer() {
        Running server = Job.main(Serve.class)
                .jvm("-Xmx64m", "-XX:-UseSerialGC", "-XX:+UseG1GC", "-XX:+ExitOnOutOfMemoryError")
                .start();
        opened.add(server);
        String port = server.awaitOutput(output -> output.endsWith("\n")).strip();
        TcpStore client = Stores.connect(Integer.parseInt(port));
        opened.add(client);
        return client;
    }

    private Socket dial(int port) throws IOException {
        Socket socket = new Socket(InetAddress.getLoopbackAddress(), port);
        opened.add(socket);
        socket.setSoTimeout((int) LONG.toMillis());
        socket.setTcpNoDelay(true);
        // Thousands of sockets in TIME_WAIT would use up the ports that later tests need.
        socket.setSoLinger(true, 0);
        return socket;
    }

    private Socket greet(int port) throws IOException {
        Socket socket = dial(port);
        send(socket, RequestType.VALIDATE.encode(RequestType.MAGIC));
        return socket;
    }

    private static ByteBuffer startOfSet(long valueBytes) {
        return RequestType.buffer(17)
                .put(RequestType.SET.code)
                .putLong(0)
                .putLong(valueBytes)
                .flip();
    }

    private static void send(Socket socket, ByteBuffer frame) throws IOException {
        Channels.newChannel(socket.getOutputStream()).write(frame);
    }

    private static void assertAnswers(Socket socket) throws IOException {
        send(socket, RequestType.PING.encode(7));
        assertThat(socket.getInputStream().readNBytes(4)).containsExactly(7, 0, 0, 0);
    }

    private static void assertDropped(Socket socket) throws IOException {
        try {
            assertThat(socket.getInputStream().read()).isEqualTo(-1);
        } catch (SocketException e) {
            assertThat(e).hasMessageContaining("reset");
        }
    }

    static final class Serve {
        public static void main(String[] arguments) throws InterruptedException {
            try (TcpStore store = Stores.serve()) {
                System.out.println(store.port());
                Thread.sleep(Duration.ofMinutes(3).toMillis());
            }
        }
    }

    /** Leaves about 1 MiB of its heap free, from when the key "fill" is set until a file appears. */
    static final class ServeWithAFullHeap {
        /** A field, because the JVM may collect a local variable that is not read again. */
        static final List<byte[]> BALLAST = new ArrayList<>(1000);

        public static void main(String[] arguments) throws InterruptedException {
            try (TcpStore store = Stores.serve()) {
                File free = new File(arguments[0]);
                System.out.println(store.port());
                store.get("fill", LONG);
                try {
                    while (true) {
                        BALLAST.add(new byte[64 << 10]);
                    }
                } catch (OutOfMemoryError e) {
                    for (int i = 0; i < 16; i++) {
                        BALLAST.set(i, null);
                    }
                }
                System.out.println("full");
                while (!free.exists()) {
                    Thread.sleep(10);
                }
                BALLAST.clear();
                System.out.println("freed");
                Thread.sleep(Duration.ofMinutes(3).toMillis());
            }
        }
    }

    static final class Counter {
        public static void main(String[] arguments) {
            Path file = Path.of(arguments[0]);
            List.of(new Caller<>(() -> count(file)), new Caller<>(() -> count(file)))
                    .forEach(Caller::result);
        }

        private static boolean count(Path file) {
            try (FileStore store = FileStore.open(file)) {
                if (store.add("ready", 1) == 3 * 2) {
                    store.set("go", new byte[0]);
                }
                store.get("go", LONG);
                IntStream.range(0, 500).forEach(i -> store.add("n", 1));
                return true;
            }
        }
    }
}
