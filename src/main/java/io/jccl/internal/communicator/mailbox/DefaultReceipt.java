package io.jccl.internal.communicator.mailbox;

import io.jccl.Receipt;
import io.jccl.internal.host.messages.Arrival;
import io.jccl.internal.memory.DefaultBuffer;
import org.jspecify.annotations.Nullable;

/** A receive of a mailbox. */
final class DefaultReceipt extends MailboxWork implements Receipt {
    DefaultReceipt(MailboxRunner runner, int source, int tag, @Nullable DefaultBuffer buffer) {
        super(runner, false, source, tag, buffer);
    }

    @Override
    public int source() {
        return received("source").source;
    }

    @Override
    public int tag() {
        return received("tag").tag;
    }

    @Override
    public long count() {
        return received("count").count();
    }

    @Override
    public byte[] bytes() {
        if (region.isPresent()) {
            throw new IllegalStateException(
                    "bytes: this receive has a buffer of its own; only recvBytes gives an array");
        }
        return received("bytes").array();
    }

    @Override
    public boolean cancel() {
        return runner.withdraw(this, Outcome.CANCELLED);
    }

    private Arrival received(String method) {
        if (!isOver() && !runner.desertIfHopeless(this)) {
            throw new IllegalStateException(method + ": the " + this + " is not done; await it first");
        }
        requireSuccess();
        return message();
    }
}
