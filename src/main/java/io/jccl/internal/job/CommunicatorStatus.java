package io.jccl.internal.job;

import io.jccl.JcclException;
import io.jccl.internal.communicator.Request;
import io.jccl.internal.job.control.Notice;
import io.jccl.internal.spi.Call;
import io.jccl.internal.spi.Ranks;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Whether a communicator is alive, what it is doing, and what it has heard of its other ranks. Any thread may ask. */
public final class CommunicatorStatus {
    /** After a failure, a call that is not stuck in native code throws well within this. */
    static final long STUCK_NANOS = 2_000_000_000L;

    private record Failure(String message, @Nullable Throwable cause, boolean here, long nanos) {}

    public final Job job;

    /** The same on all of its ranks, and on no other communicator of the job. */
    public final long id;

    /** The job's ranks that are its members. */
    public final int[] ranks;

    /** This rank's number among them. */
    public final int member;

    final CallLog recorder;
    final Departures departures;
    public final IncomingSends incomingSends = new IncomingSends();

    /** The back end's guess at why calls are stalled, or "". */
    public volatile Function<Call[], String> stallHints = calls -> "";

    /** A thread that is running calls or waiting for them. */
    public final CallMonitor running;

    /** A thread that is putting calls on a stream or building a communicator, perhaps beside the other. */
    public final CallMonitor issuing;

    /** Asynchronous calls that have been issued and have not ended, whether or not a thread has taken them up. */
    public final AtomicInteger unfinishedTasks = new AtomicInteger();

    private final @Nullable CommunicatorStatus parent;
    private final Set<CommunicatorStatus> children = ConcurrentHashMap.newKeySet();
    private final AtomicReference<@Nullable Failure> failure = new AtomicReference<>();
    private final AtomicBoolean saidGoodbye = new AtomicBoolean();
    private volatile boolean reported;

    CommunicatorStatus(Job job, long id, int[] ranks, int member, @Nullable CommunicatorStatus parent) {
        this.job = job;
        this.id = id;
        this.ranks = ranks;
        this.member = member;
        this.parent = parent;
        recorder = new CallLog(ranks.length);
        departures = new Departures(member, other -> job.name(ranks[other]));
        running = new CallMonitor(this, job.newTracing(ranks, parent == null));
        issuing = new CallMonitor(this, null);
    }

    /** Starts to listen for news of a communicator split from this one. It must, before any rank can have finished. */
    public CommunicatorStatus newChild(long childId, int[] childRanks, int childMember) {
        CommunicatorStatus child = new CommunicatorStatus(job, childId, childRanks, childMember, this);
        children.add(child);
        job.watch(child);
        Failure known = failure.get();
        if (known != null) {
            child.record(known);
        }
        return child;
    }

    public void forget() {
        job.unwatch(this);
        if (parent != null) {
            parent.children.remove(this);
        }
    }

    public void issue(Request[] requests) {
        for (Request request : requests) {
            recorder.number(request);
        }
    }

    public boolean isAlive() {
        return failure.get() == null;
    }

    boolean failedHere() {
        Failure known = failure.get();
        return known != null && known.here();
    }

    /** Whether it failed so long ago that any call still in progress must be stuck. */
    public boolean isStuck() {
        Failure known = failure.get();
        return known != null && System.nanoTime() - known.nanos() > STUCK_NANOS;
    }

    public void markReported() {
        reported = true;
    }

    public boolean isReported() {
        return reported;
    }

    /** What this rank is doing in the communicator, or null. */
    @Nullable
    CallMonitor activity() {
        return running.current() != 0 ? running : issuing.current() != 0 ? issuing : null;
    }

    public void requireAlive() {
        if (!isAlive()) {
            throw report();
        }
    }

    /** The first failure, as a new exception with the caller's stack. */
    JcclException exception() {
        Failure known = failure.get();
        if (known == null) {
            throw new IllegalStateException("the communicator has not failed");
        }
        return new JcclException(known.message(), known.cause());
    }

    /** The same, on its way to the program. */
    public JcclException report() {
        markReported();
        return exception();
    }

    /** Fails the communicator because of an error in this rank's back end. */
    public void fail(Throwable error) {
        String text = error instanceof JcclException ? error.getMessage() : error.toString();
        CallMonitor activity = activity();
        fail("failed" + (activity == null ? "" : " in " + activity.describe()) + where() + ": " + text, error);
    }

    /** Fails the communicator because of what this rank did, such as "was interrupted". */
    public void fail(String deed, @Nullable Throwable cause) {
        failEverywhere(job.name(ranks[member]) + " " + deed, cause);
    }

    /** Fails the communicator on every rank, unless it has failed already. */
    void failEverywhere(String message, @Nullable Throwable cause) {
        job.tellAllIf(
                () -> record(new Failure(message, cause, true, System.nanoTime())), new Notice.Failed(id, message));
    }

    /** Takes in the news of a failure on another rank, and tells whether it was news. */
    boolean failedElsewhere(String message) {
        return record(new Failure(message, null, false, System.nanoTime()));
    }

    /** Tells the other ranks how far this one got, and "closed the communicator" or "exited". */
    public void sayGoodbye(String how) {
        job.tellAllIf(
                () -> !saidGoodbye.getAndSet(true) && isAlive(),
                new Notice.Left(id, member, how, recorder.collectives(), recorder.tallies()));
    }

    /** Nothing for the world, and otherwise which communicator this is, to follow the name of a call. */
    public String where() {
        return parent == null ? "" : " on the communicator of " + Ranks.list(ranks);
    }

    private boolean record(Failure first) {
        if (!failure.compareAndSet(null, first)) {
            return false;
        }
        job.noteFailure();
        children.forEach(child -> child.record(first));
        return true;
    }
}
