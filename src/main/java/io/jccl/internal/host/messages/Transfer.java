package io.jccl.internal.host.messages;

import io.jccl.DataType;
import io.jccl.Mailbox;
import io.jccl.internal.os.Region;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One send, receive or probe of a mailbox. The layer above extends it, and is told when it ends. */
public abstract class Transfer {
    /** How a transfer ended. */
    public enum Outcome {
        SUCCEEDED,
        /** A receive was withdrawn. */
        CANCELLED,
        /** The rank that it needed has left. */
        DESERTED,
        /** The communicator has failed. */
        FAILED
    }

    public final boolean sending;

    /** A receive's peer and tag may be {@link Mailbox#ANY}. */
    public final int peer;

    final int wantedTag;
    public final DataType type;

    /** {@link Region#NONE} in a receive of any length. */
    public final Region region;

    /** What a receive has matched. */
    @Nullable
    Arrival message;

    /** A receive's place among those that have not matched. */
    MatchQueue.@Nullable Entry<Transfer> posted;

    /** How much of a send's payload has been written. */
    long writtenBytes;

    /** How many of its link's frames must have left for a send to be complete. */
    long lastFrame;

    protected Transfer(boolean sending, int peer, int tag, DataType type, Region region) {
        this.sending = sending;
        this.peer = peer;
        wantedTag = tag;
        this.type = type;
        this.region = region;
    }

    public final boolean isUnmatchedReceive() {
        return posted != null;
    }

    /** The message that a receive has matched. */
    protected final Arrival message() {
        return Objects.requireNonNull(message);
    }

    /** For example "recv from any rank with tag 7 (up to 100 x INT32)". */
    public final String describe() {
        String size = region.isPresent()
                ? (sending ? "" : "up to ") + region.bytes() / type.bytes() + " x " + type
                : "any number of " + type;
        return verb()
                + (sending ? " to " : " from ")
                + (peer == Mailbox.ANY ? "any rank" : "rank " + peer)
                + (wantedTag == Mailbox.ANY ? " with any tag" : " with tag " + wantedTag)
                + (isProbe() ? "" : " (" + size + ")");
    }

    protected final String verb() {
        return sending ? "send" : isProbe() ? "probe" : "recv";
    }

    /** Whether it is a receive that only looks at its message. */
    protected boolean isProbe() {
        return false;
    }

    /** Throws if the program has freed the memory. */
    protected abstract void requireMemory();

    /** Called once, when the memory is no longer used. */
    protected abstract void end(Outcome outcome);
}
