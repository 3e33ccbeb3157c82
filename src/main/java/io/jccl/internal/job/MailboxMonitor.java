package io.jccl.internal.job;

import java.util.Set;

/** One thread's wait on a mailbox. Its timeout runs from when it is made until it is closed. */
public final class MailboxMonitor extends Monitor implements AutoCloseable {
    private final Set<MailboxMonitor> watched;
    private final Membership members;
    private final long timeoutNanos;
    private final String description;
    private volatile int[] awaitedRanks;

    /** Takes what is awaited, for people, and the members that it needs. */
    MailboxMonitor(Set<MailboxMonitor> watched, Membership members, long timeoutNanos, String what, int[] awaited) {
        this.watched = watched;
        this.members = members;
        this.timeoutNanos = timeoutNanos;
        description = what + members.where();
        awaitedRanks = members.ranksOf(awaited);
    }

    /** Takes the members that the wait still needs. */
    public void setAwaited(int[] awaited) {
        awaitedRanks = members.ranksOf(awaited);
    }

    @Override
    public void close() {
        watched.remove(this);
    }

    @Override
    long current() {
        return 1;
    }

    @Override
    long timeoutNanos() {
        return timeoutNanos;
    }

    @Override
    String describe() {
        return description;
    }

    @Override
    int[] awaitedRanks() {
        return awaitedRanks;
    }
}
