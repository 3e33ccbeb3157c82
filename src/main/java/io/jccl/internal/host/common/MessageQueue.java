package io.jccl.internal.host.common;

import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Messages in the order of their arrival. They are linked through themselves, which costs less than an {@code ArrayDeque}. */
class MessageQueue {
    private @Nullable Message first;
    private @Nullable Message last;

    final boolean isEmpty() {
        return first == null;
    }

    final Message first() {
        return Objects.requireNonNull(first);
    }

    final void add(Message message) {
        message.next = null;
        if (first == null) {
            first = message;
        } else {
            Objects.requireNonNull(last).next = message;
        }
        last = message;
    }

    final Message remove() {
        Message message = first();
        first = message.next;
        return message;
    }
}
