package io.jccl.internal.communicator;

import io.jccl.Work;
import io.jccl.internal.job.CommunicatorStatus;
import io.jccl.internal.spi.Backend;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** An asynchronous call or group, from its issue until its buffers are released. */
public final class AsyncWork implements Work {
    final Request[] requests;

    /** Set if the calls are already on a GPU's stream, so that only waiting is left. */
    final Backend.@Nullable Enqueued enqueued;

    private final CallQueue dispatcher;
    private final IssueLock guard;
    private final CommunicatorStatus health;
    private final CountDownLatch finished = new CountDownLatch(1);
    private volatile boolean succeeded;

    AsyncWork(CallQueue dispatcher, IssueLock guard, CommunicatorStatus health, Request[] requests, Backend.@Nullable Enqueued enqueued) {
        this.dispatcher = dispatcher;
        this.guard = guard;
        this.health = health;
        this.requests = requests;
        this.enqueued = enqueued;
        health.unfinishedTasks.incrementAndGet();
    }

    @Override
    public void await() {
        guard.refuseInGroupBody("await");
        join();
    }

    @Override
    public boolean isDone() {
        if (!isFinished()) {
            dispatcher.assist();
        }
        return isFinished() || health.isStuck();
    }

    /** Waits for the end, and throws unless it was a success. */
    public void join() {
        dispatcher.await(this);
        if (!succeeded) {
            throw health.report();
        }
    }

    boolean isFinished() {
        return finished.getCount() == 0;
    }

    /** Whether nothing is left to wait for or to be told of. */
    public boolean isSettled() {
        return isFinished() && (succeeded || health.isReported());
    }

    void finish(boolean success) {
        succeeded = success;
        health.unfinishedTasks.decrementAndGet();
        finished.countDown();
    }

    /** Sleeps for that long at most, or until the end. */
    void sleep(long nanos) {
        try {
            boolean unused = finished.await(nanos, TimeUnit.NANOSECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
