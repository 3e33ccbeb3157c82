package io.jccl.internal.host;

import io.jccl.ReduceOp;
import io.jccl.internal.os.Region;
import io.jccl.internal.spi.Call;
import io.jccl.internal.spi.Kind;
import io.jccl.internal.spi.Signature;

/** One send or receive in progress. Instances are reused. */
final class Message {
    Region region = Region.NONE;
    long offset;
    long bytes;
    long count;

    /** What travels with the data, which the two sides must agree on. */
    int tag;

    /** How many bytes have been handed over or taken. */
    long done;

    /** Whether the first part has been; an empty message has one too. */
    boolean started;

    private int callTag;

    void set(Call call, int receiver, Region buffer, long bufferOffset, long elements) {
        region = buffer;
        offset = bufferOffset;
        count = elements;
        bytes = elements * call.type.bytes();
        callTag = call.tag();
        tag = call.kind.isCollective() ? callTag : Signature.tag(Kind.SEND, call.type, ReduceOp.SUM, receiver);
        done = 0;
        started = false;
    }

    boolean isFinished() {
        return started && done == bytes;
    }

    void advance(long length) {
        started = true;
        done += length;
    }

    /** On the receiver: throws unless the sender's message is the one expected. */
    void compare(int rank, int sender, int sentTag, long sentCount) {
        if (sentTag == tag && sentCount != count && new Signature(tag, count).kind() == Kind.ALL_TO_ALL_V) {
            throw Signature.blockMismatch(sender, sentCount, rank, count);
        }
        if (sentTag != tag || sentCount != count) {
            throw Signature.mismatch(rank, new Signature(callTag, count), sender, new Signature(sentTag, sentCount));
        }
    }
}
