package io.jccl.internal.host.common;

import java.util.ArrayDeque;
import java.util.Queue;

/** The messages to or from one peer, which move one after another and never wait. */
public abstract class PeerQueue {
    final Queue<Message> messages = new ArrayDeque<>();

    /** Does the next thing that can be done now for the first message, and tells whether there was any. */
    protected abstract boolean step(Message message);

    /** Whether the program may have the first message's buffer back. */
    protected boolean isComplete(Message message) {
        return message.isFinished();
    }
}
