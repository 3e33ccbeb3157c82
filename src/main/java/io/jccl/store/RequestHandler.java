package io.jccl.store;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.jccl.store.RequestParser.Request;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What the server does about each request: the table, and who waits for what. */
final class RequestHandler {
    private static final byte[] EMPTY = {};

    /** A client's one wait: for all of some keys to be set or, in a barrier, for a counter to reach a target. */
    private record Wait(Set<String> missing, boolean barrier, long target) {}

    private final Table table = new Table();
    private final Map<ServerConnection, Wait> waits = new HashMap<>();
    private final Map<String, Set<ServerConnection>> waiters = new HashMap<>();

    /** A key that has been set, while some of its waiters may not have been answered. */
    private @Nullable String overlooked;

    void handle(ServerConnection client, Request request) throws RefusedException {
        if (isWaiting(client) && request.type() != RequestType.CANCEL_WAIT) {
            throw new RefusedException("it sent a request while it was waiting for a key");
        }
        List<byte[]> blobs = request.blobs();
        switch (request.type()) {
            case VALIDATE -> {}
            case PING ->
                client.reply(RequestType.buffer(Integer.BYTES)
                        .putInt((int) request.number())
                        .array());
            case SET, MULTI_SET -> {
                for (int i = 0; i < blobs.size(); i += 2) {
                    put(request.name(i), blobs.get(i + 1));
                }
            }
            case GET, MULTI_GET -> blobs.forEach(key -> client.replyValue(valueOr(Table.name(key), EMPTY)));
            case COMPARE_SET -> {
                if (table.holds(request.name(0), blobs.get(1))) {
                    put(request.name(0), blobs.get(2));
                }
                client.replyValue(valueOr(request.name(0), blobs.get(1)));
            }
            case ADD -> client.replyLong(add(request.name(0), request.number()));
            case APPEND -> append(request.name(0), blobs.get(1));
            case DELETE -> client.replyLong(table.remove(request.name(0)) ? 1 : 0);
            case CHECK -> client.replyByte(missing(blobs).isEmpty() ? RequestType.READY : RequestType.NOT_READY);
            case WAIT -> await(client, new Wait(missing(blobs), false, 0));
            case BARRIER -> {
                boolean last = add(request.name(0), 1) >= request.number();
                await(
                        client,
                        new Wait(last ? Set.of() : new HashSet<>(Set.of(request.name(0))), true, request.number()));
            }
            case CANCEL_WAIT -> {
                forget(client);
                client.replyByte(RequestType.NOT_READY);
            }
            case COUNT_KEYS -> client.replyLong(table.names().size());
            case LIST_KEYS -> {
                client.replyLong(table.names().size());
                table.names().forEach(name -> client.replyValue(name.getBytes(ISO_8859_1)));
            }
        }
    }

    /** Answers the waiters that a full heap kept from hearing that their key was set. */
    void wakeOverlooked() {
        String name = overlooked;
        try {
            if (name != null) {
                wake(name);
            }
        } catch (RefusedException e) {
            // A barrier's key holds no counter. Its waiters stay, as they do when nothing is cut short.
        }
        overlooked = null;
    }

    boolean isWaiting(ServerConnection client) {
        return waits.containsKey(client);
    }

    void forget(ServerConnection client) {
        Wait wait = waits.remove(client);
        if (wait != null) {
            wait.missing().forEach(name -> stopWaiting(client, name));
        }
    }

    private byte[] valueOr(String name, byte[] fallback) {
        return Objects.requireNonNullElse(table.get(name), fallback);
    }

    private long add(String name, long delta) throws RefusedException {
        long sum = table.counter(name) + delta;
        put(name, Table.counterValue(sum));
        return sum;
    }

    private void append(String name, byte[] tail) throws RefusedException {
        byte[] head = valueOr(name, EMPTY);
        byte[] whole = Arrays.copyOf(head, head.length + tail.length);
        System.arraycopy(tail, 0, whole, head.length, tail.length);
        put(name, whole);
    }

    private void put(String name, byte[] value) throws RefusedException {
        wakeOverlooked();
        table.put(name, value);
        overlooked = name;
        wake(name);
        overlooked = null;
    }

    private void wake(String name) throws RefusedException {
        for (ServerConnection client : List.copyOf(waiters.getOrDefault(name, Set.of()))) {
            Wait wait = waits.get(client);
            if (wait == null || (wait.barrier() && table.counter(name) < wait.target())) {
                continue;
            }
            wait.missing().remove(name);
            if (wait.missing().isEmpty()) {
                if (!client.hasReplies()) {
                    client.replyByte(RequestType.READY);
                }
                waits.remove(client);
            }
            stopWaiting(client, name);
        }
    }

    private Set<String> missing(List<byte[]> keys) {
        Set<String> names = new HashSet<>();
        for (byte[] key : keys) {
            String name = Table.name(key);
            if (table.get(name) == null) {
                names.add(name);
            }
        }
        return names;
    }

    private void await(ServerConnection client, Wait wait) {
        if (wait.missing().isEmpty()) {
            client.replyByte(RequestType.READY);
            return;
        }
        waits.put(client, wait);
        for (String name : wait.missing()) {
            waiters.computeIfAbsent(name, unused -> new HashSet<>(2)).add(client);
        }
    }

    private void stopWaiting(ServerConnection client, String name) {
        Set<ServerConnection> clients = waiters.get(name);
        if (clients != null && clients.remove(client) && clients.isEmpty()) {
            waiters.remove(name);
        }
    }
}
