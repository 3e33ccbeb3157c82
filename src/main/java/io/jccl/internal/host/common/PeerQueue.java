package io.jccl.internal.host.common;

/** The messages to or from one peer, which move one after another and never wait. */
public abstract class PeerQueue extends MessageQueue {

    /** Does the next thing that can be done now for the first message, and tells whether there was any. */
    protected abstract boolean step(Message message);

    /** Whether the program may have the first message's buffer back. */
    protected boolean isComplete(Message message) {
        return message.isFinished();
    }
}
