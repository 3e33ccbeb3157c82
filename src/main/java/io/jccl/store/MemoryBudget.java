package io.jccl.store;

import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Counts the memory that a server holds for its clients. A value that many share counts once, so any number of clients can
 * fetch the same value together.
 */
final class MemoryBudget {
    private record Holding(Object token, int bytes) {}

    private final IdentityHashMap<Object, Integer> holders = new IdentityHashMap<>();
    private final Map<ServerConnection, List<Holding>> held = new LinkedHashMap<>();
    private long bytes;

    void hold(ServerConnection client, Object token, int length) {
        Holding holding = new Holding(token, length + Limits.OVERHEAD_BYTES);
        held.computeIfAbsent(client, unused -> new ArrayList<>()).add(holding);
        if (holders.merge(token, 1, Integer::sum) == 1) {
            bytes += holding.bytes();
        }
    }

    void releaseAll(ServerConnection client) {
        List<Holding> holdings = held.remove(client);
        if (holdings == null) {
            return;
        }
        for (Holding holding : holdings) {
            if (holders.merge(holding.token(), -1, Integer::sum) == 0) {
                holders.remove(holding.token());
                bytes -= holding.bytes();
            }
        }
    }

    /**
     * Whom to drop, if too much is held: the client that holds most and, among equals, has held it longest. One that
     * merely waits for a key holds next to nothing, and so goes last.
     */
    @Nullable
    ServerConnection overLimit() {
        if (bytes <= Limits.TRANSIT_BYTES) {
            return null;
        }
        ServerConnection worst = null;
        long most = 0;
        for (Map.Entry<ServerConnection, List<Holding>> entry : held.entrySet()) {
            long share = 0;
            for (Holding holding : entry.getValue()) {
                share += holding.bytes() / holders.getOrDefault(holding.token(), 1);
            }
            if (worst == null || share > most) {
                worst = entry.getKey();
                most = share;
            }
        }
        return worst;
    }
}
