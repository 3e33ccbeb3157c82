package io.jccl.internal.host.messages;

import io.jccl.DataType;
import io.jccl.Envelope;
import io.jccl.internal.os.Region;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A message whose envelope has come, and as much of its payload as has. */
public final class Arrival {
    /** In place of an offer's number: the payload follows unasked. */
    static final long ON_CREDIT = -1;

    public final int source;
    public final int tag;
    final DataType type;
    final long bytes;
    final long offer;

    /** Where the payload goes: a receive's buffer, or an array made for it. An offer has none until it is accepted. */
    Region target = Region.NONE;

    long arrivedBytes;

    /** The receive that has matched it, until the payload is complete. */
    @Nullable
    Transfer receive;

    /** An offer's place among those that may be held. */
    Chain.@Nullable Link<Arrival> holdable;

    Arrival(int source, int tag, DataType type, long bytes, long offer) {
        this.source = source;
        this.tag = tag;
        this.type = type;
        this.bytes = bytes;
        this.offer = offer;
    }

    public long count() {
        return bytes / type.bytes();
    }

    public Envelope envelope() {
        return new Envelope(source, tag, type, count());
    }

    /** The payload, after a receive of any length. */
    public byte[] array() {
        return (byte[]) Objects.requireNonNull(target.array());
    }

    /** For example "3 x INT32 with tag 7". */
    String describe() {
        return count() + " x " + type + " with tag " + tag;
    }

    void giveArray() {
        target = Region.ofArray(new byte[(int) bytes], bytes);
    }

    boolean isOffer() {
        return offer != ON_CREDIT;
    }

    boolean isComplete() {
        return arrivedBytes == bytes;
    }
}
