package io.jccl.internal.communicator.mailbox;

import io.jccl.Envelope;
import org.jspecify.annotations.Nullable;

/** A probe of a mailbox. It waits, times out and fails as a receive does, but leaves its message where it is. */
final class Probe extends MailboxWork {
    Probe(MailboxRunner runner, int source, int tag) {
        super(runner, false, source, tag, null);
    }

    @Override
    protected boolean isProbe() {
        return true;
    }

    Envelope envelope() {
        await();
        return message().envelope();
    }

    /** Ends the probe, after a look for new messages. */
    @Nullable
    Envelope envelopeIfAny() {
        runner.hurry(this);
        return runner.withdraw(this, Outcome.CANCELLED) ? null : envelope();
    }
}
