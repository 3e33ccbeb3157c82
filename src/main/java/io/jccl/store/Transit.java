package io.jccl.store;

import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Counts the arrays that a server holds for its clients. One that many share counts once, so any number of clients can
 * fetch the same value together.
 */
final class Transit {
    private final IdentityHashMap<byte[], Integer> holders = new IdentityHashMap<>();
    private final Map<Session, List<byte[]>> held = new LinkedHashMap<>();
    private long bytes;

    void hold(Session session, byte[] array) {
        held.computeIfAbsent(session, unused -> new ArrayList<>()).add(array);
        if (holders.merge(array, 1, Integer::sum) == 1) {
            bytes += array.length + Limits.OVERHEAD_BYTES;
        }
    }

    void releaseAll(Session session) {
        List<byte[]> arrays = held.remove(session);
        if (arrays == null) {
            return;
        }
        for (byte[] array : arrays) {
            if (holders.merge(array, -1, Integer::sum) == 0) {
                holders.remove(array);
                bytes -= array.length + Limits.OVERHEAD_BYTES;
            }
        }
    }

    /**
     * Whom to drop, if too much is held: the client that holds most and, among equals, has held it longest. One that
     * merely waits for a key holds next to nothing, and so goes last.
     */
    @Nullable
    Session overLimit() {
        if (bytes <= Limits.TRANSIT_BYTES) {
            return null;
        }
        Session worst = null;
        long most = 0;
        for (Map.Entry<Session, List<byte[]>> entry : held.entrySet()) {
            long share = 0;
            for (byte[] array : entry.getValue()) {
                share += (array.length + Limits.OVERHEAD_BYTES) / holders.getOrDefault(array, 1);
            }
            if (worst == null || share > most) {
                worst = entry.getKey();
                most = share;
            }
        }
        return worst;
    }
}
