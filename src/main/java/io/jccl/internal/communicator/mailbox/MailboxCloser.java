package io.jccl.internal.communicator.mailbox;

import io.jccl.internal.host.messages.LinkSet;
import io.jccl.internal.job.CommunicatorStatus;
import io.jccl.internal.memory.MemoryUses;
import java.util.concurrent.locks.ReentrantLock;

/** Makes a mailbox known to the job and to copies, and ends it when its communicator closes or the JVM exits. */
final class MailboxCloser implements CommunicatorStatus.MailboxStatus {
    private static final long EXIT_NANOS = 1_000_000_000L;

    private final CommunicatorStatus status;
    private final MailboxRunner runner;
    private final LinkSet links;
    private final Runnable releaseTransport;

    /** Not a monitor, which would pin a virtual thread's carrier while close waits. */
    private final ReentrantLock releasing = new ReentrantLock();

    MailboxCloser(CommunicatorStatus status, MailboxRunner runner, LinkSet links, Runnable releaseTransport) {
        this.status = status;
        this.runner = runner;
        this.links = links;
        this.releaseTransport = releaseTransport;
    }

    void open() {
        MemoryUses.addPool(runner);
        try {
            runner.startBackground();
        } catch (OutOfMemoryError e) {
            MemoryUses.removePool(runner);
            throw e;
        }
        status.mailbox = this;
    }

    /** Returns false if work was cut short by a failure. */
    boolean close() {
        // An interrupt from before must not turn a mere goodbye into a failure.
        boolean interrupted = !runner.hasUnfinishedWork() && Thread.interrupted();
        try (MailboxDeadline deadline =
                new MailboxDeadline(status, true, () -> "closing the mailbox", runner::unfinishedPeers)) {
            while (runner.unfinishedPeers().length > 0) {
                deadline.check();
                advance();
            }
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
        return release();
    }

    @Override
    public boolean leaveAtExit() {
        runner.leaveAtExit();
        long start = System.nanoTime();
        while (runner.unfinishedPeers().length > 0 && System.nanoTime() - start < EXIT_NANOS) {
            advance();
        }
        if (runner.hasUnfinishedWork()) {
            return false;
        }
        release();
        return true;
    }

    @Override
    public String describe() {
        return runner.describe();
    }

    private void advance() {
        if (!runner.step()) {
            runner.rest(runner.pacer.sleepNanos());
        }
    }

    private boolean release() {
        releasing.lock();
        try {
            boolean complete = runner.stop();
            status.mailbox = null;
            MemoryUses.removePool(runner);
            links.close();
            links.unmap();
            releaseTransport.run();
            return complete;
        } finally {
            releasing.unlock();
        }
    }
}
