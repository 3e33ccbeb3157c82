package io.jccl.internal.host.messages;

import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A list from which an item can take itself in constant time. Adding and removing allocate nothing. */
public final class Chain<T> {
    /** An item's place in at most one chain. */
    public static final class Link<T> {
        public final T item;
        private @Nullable Chain<T> chain;
        private @Nullable Link<T> previous;
        private @Nullable Link<T> next;

        public Link(T item) {
            this.item = item;
        }

        public @Nullable Link<T> next() {
            return next;
        }

        /** Repeatable. */
        public void remove() {
            Chain<T> owner = chain;
            if (owner == null) {
                return;
            }
            if (previous == null) {
                owner.first = next;
            } else {
                previous.next = next;
            }
            if (next == null) {
                owner.last = previous;
            } else {
                next.previous = previous;
            }
            if (equals(owner.firstUnseen)) {
                owner.firstUnseen = next;
            }
            owner.size--;
            chain = null;
            previous = null;
            next = null;
        }
    }

    private @Nullable Link<T> first;
    private @Nullable Link<T> last;
    private @Nullable Link<T> firstUnseen;
    private int size;

    public void add(Link<T> link) {
        link.chain = this;
        link.previous = last;
        if (last == null) {
            first = link;
        } else {
            last.next = link;
        }
        last = link;
        if (firstUnseen == null) {
            firstUnseen = link;
        }
        size++;
    }

    public @Nullable Link<T> first() {
        return first;
    }

    public int size() {
        return size;
    }

    /** Passes on the items that no earlier call has, oldest first. So an index can be built only when it is needed. */
    public void forEachUnseen(Consumer<T> action) {
        for (; firstUnseen != null; firstUnseen = firstUnseen.next) {
            action.accept(firstUnseen.item);
        }
    }
}
