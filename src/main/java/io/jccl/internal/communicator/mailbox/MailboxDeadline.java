package io.jccl.internal.communicator.mailbox;

import io.jccl.internal.job.CommunicatorStatus;
import io.jccl.internal.job.Failures;
import io.jccl.internal.job.MailboxMonitor;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The timeout of one wait on a mailbox. Most waits are short, so the watchdog hears of it only at its first {@link #check}. */
final class MailboxDeadline implements AutoCloseable {
    /** Ranks finish or leave during a wait, and a timeout must not blame those. The list is renewed this often at most. */
    private static final long RENEW_NANOS = 5_000_000;

    private final CommunicatorStatus status;
    private final boolean timed;
    private final Supplier<String> description;
    private final Supplier<int[]> awaited;
    private @Nullable MailboxMonitor monitor;
    private long renewedNanos;

    /** Takes whether the timeout applies, what is awaited, and the members that it needs. */
    MailboxDeadline(CommunicatorStatus status, boolean timed, Supplier<String> description, Supplier<int[]> awaited) {
        this.status = status;
        this.timed = timed;
        this.description = description;
        this.awaited = awaited;
    }

    /** Fails the communicator if the thread is interrupted. A timeout fails it too, and either ends the awaited work. */
    void check() {
        if (Thread.currentThread().isInterrupted() && status.failure.isAlive()) {
            status.failure.fail(Failures.interrupted(status.members, "while waiting for " + description.get()), null);
        }
        if (!timed) {
            return;
        }
        long now = System.nanoTime();
        if (monitor == null) {
            monitor = status.watchMailbox(description.get(), awaited.get());
            renewedNanos = now;
        } else if (now - renewedNanos >= RENEW_NANOS) {
            monitor.setAwaited(awaited.get());
            renewedNanos = now;
        }
        monitor.noteChecked();
    }

    @Override
    public void close() {
        if (monitor != null) {
            monitor.close();
        }
    }
}
