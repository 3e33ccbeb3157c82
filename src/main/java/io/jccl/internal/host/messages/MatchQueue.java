package io.jccl.internal.host.messages;

import io.jccl.Mailbox;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Receives that wait for a message, or messages that wait for a receive: MPI's posted and unexpected queues. Finding the oldest
 * match takes constant time, whatever the order of the tags.
 *
 * <p>A message matches four patterns: its source or any, with its tag or any. So it is filed under four keys or looks for four,
 * and a receive under one. The oldest entry is usually the match, so entries are filed only once it is not.
 */
final class MatchQueue<T> {
    /** An item with its source and tag. Only a receive's may be {@link Mailbox#ANY}. */
    static final class Entry<T> {
        private final T item;
        private final int source;
        private final int tag;
        private final long order;
        private final Chain.Link<Entry<T>> inOrder = new Chain.Link<>(this);

        /** Its places in the index, in the order of {@link #key}'s patterns. */
        private List<Chain.Link<Entry<T>>> filed = List.of();

        private Entry(T item, int source, int tag, long order) {
            this.item = item;
            this.source = source;
            this.tag = tag;
            this.order = order;
        }
    }

    private static final int PATTERNS = 4;

    private final int ranks;
    private final int keysOfEntry;
    private final int keysOfSearch;
    private final Chain<Entry<T>> entries = new Chain<>();
    private final Map<Long, Chain<Entry<T>>> index = new HashMap<>();
    private long added;

    private MatchQueue(int ranks, int keysOfEntry, int keysOfSearch) {
        this.ranks = ranks;
        this.keysOfEntry = keysOfEntry;
        this.keysOfSearch = keysOfSearch;
    }

    static <T> MatchQueue<T> ofReceives(int ranks) {
        return new MatchQueue<>(ranks, 1, PATTERNS);
    }

    static <T> MatchQueue<T> ofMessages(int ranks) {
        return new MatchQueue<>(ranks, PATTERNS, 1);
    }

    Entry<T> add(T item, int source, int tag) {
        Entry<T> entry = new Entry<>(item, source, tag, added++);
        entries.add(entry.inOrder);
        return entry;
    }

    /** Removes and returns the oldest item that matches, if any. */
    @Nullable
    T take(int source, int tag) {
        Entry<T> found = find(source, tag);
        if (found == null) {
            return null;
        }
        remove(found);
        return found.item;
    }

    /** The oldest item that matches, if any. */
    @Nullable
    T peek(int source, int tag) {
        Entry<T> found = find(source, tag);
        return found == null ? null : found.item;
    }

    void remove(Entry<T> entry) {
        entry.inOrder.remove();
        for (int pattern = 0; pattern < entry.filed.size(); pattern++) {
            entry.filed.get(pattern).remove();
            index.computeIfPresent(
                    key(entry.source, entry.tag, pattern), (key, chain) -> chain.size() == 0 ? null : chain);
        }
    }

    int size() {
        return entries.size();
    }

    /** The oldest items, up to that many. */
    List<T> oldest(int most) {
        List<T> items = new ArrayList<>();
        for (Chain.Link<Entry<T>> link = entries.first(); link != null && items.size() < most; link = link.next()) {
            items.add(link.item.item);
        }
        return items;
    }

    private @Nullable Entry<T> find(int source, int tag) {
        Chain.Link<Entry<T>> oldest = entries.first();
        if (oldest == null) {
            return null;
        }
        return matches(oldest.item.source, source) && matches(oldest.item.tag, tag) ? oldest.item : search(source, tag);
    }

    private @Nullable Entry<T> search(int source, int tag) {
        entries.forEachUnseen(this::file);
        Entry<T> oldest = null;
        for (int pattern = 0; pattern < keysOfSearch; pattern++) {
            Chain<Entry<T>> chain = index.get(key(source, tag, pattern));
            Chain.Link<Entry<T>> first = chain == null ? null : chain.first();
            if (first != null && (oldest == null || first.item.order < oldest.order)) {
                oldest = first.item;
            }
        }
        return oldest;
    }

    private void file(Entry<T> entry) {
        entry.filed = new ArrayList<>(keysOfEntry);
        for (int pattern = 0; pattern < keysOfEntry; pattern++) {
            Chain.Link<Entry<T>> link = new Chain.Link<>(entry);
            entry.filed.add(link);
            index.computeIfAbsent(key(entry.source, entry.tag, pattern), key -> new Chain<>())
                    .add(link);
        }
    }

    /** Pattern 0 keeps the source and the tag. Its low bit puts any source in their place, and its high bit any tag. */
    private long key(int source, int tag, int pattern) {
        int sourceKey = (pattern & 1) != 0 || source == Mailbox.ANY ? ranks : source;
        long tagKey = (pattern & 2) != 0 || tag == Mailbox.ANY ? -1 : tag;
        return tagKey * (ranks + 1) + sourceKey;
    }

    private static boolean matches(int one, int other) {
        return one == other || one == Mailbox.ANY || other == Mailbox.ANY;
    }
}
