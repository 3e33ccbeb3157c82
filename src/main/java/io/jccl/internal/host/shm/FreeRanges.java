package io.jccl.internal.host.shm;

import java.util.Map;
import java.util.TreeMap;

/** The unused ranges of an address space. The lowest that fits is taken, which keeps neighbours' mappings short. */
final class FreeRanges {
    private final TreeMap<Long, Long> endByStart = new TreeMap<>();

    FreeRanges(long capacity) {
        endByStart.put(0L, capacity);
    }

    /** Returns the start of a range, a multiple of the alignment, or -1 if none fits. */
    long take(long length, long alignment) {
        for (Map.Entry<Long, Long> range = endByStart.firstEntry();
                range != null;
                range = endByStart.higherEntry(range.getKey())) {
            long start = range.getKey();
            long end = range.getValue();
            long aligned = (start + alignment - 1) & -alignment;
            if (length <= end - aligned) {
                endByStart.remove(start);
                if (aligned > start) {
                    endByStart.put(start, aligned);
                }
                if (aligned + length < end) {
                    endByStart.put(aligned + length, end);
                }
                return aligned;
            }
        }
        return -1;
    }

    void give(long start, long length) {
        Long followingEnd = endByStart.remove(start + length);
        Map.Entry<Long, Long> before = endByStart.lowerEntry(start);
        endByStart.put(
                before != null && before.getValue() == start ? before.getKey() : start,
                followingEnd != null ? followingEnd : start + length);
    }
}
