package io.jccl.internal.job;

import io.jccl.JcclException;
import io.jccl.internal.communicator.Request;
import io.jccl.internal.job.trace.CallTracer;
import io.jccl.internal.os.Backoff;
import io.jccl.internal.spi.Deadline;
import java.util.StringJoiner;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * What one thread is doing in a communicator's back end, and the deadline of its waits. It reads no clock: the
 * {@link Watchdog} times it from outside, which costs a call nothing and works even when the thread is stuck in native
 * code.
 */
public final class CallMonitor implements Deadline {
    /**
     * How long a wait goes on after news of a failure elsewhere. That rank may have finished this call first, in which
     * case it finishes here too.
     */
    private static final long GRACE_NANOS = 100_000_000;

    private static final long EXPLANATION_NANOS = 500_000_000;
    private static final int DESCRIBED_CALLS = 4;

    private final CommunicatorStatus health;
    private final @Nullable CallTracer tracing;

    /** Odd during a call, and different for each. */
    private final AtomicLong epoch = new AtomicLong();

    private Request[] requests = {};
    private volatile boolean checked;
    private volatile boolean silent;
    private boolean sawFailure;
    private long sawFailureNanos;

    CallMonitor(CommunicatorStatus health, @Nullable CallTracer tracing) {
        this.health = health;
        this.tracing = tracing;
    }

    public static String describe(Request[] requests) {
        if (requests.length == 1) {
            return requests[0].describe();
        }
        StringJoiner group = new StringJoiner(", ", "group [", "]");
        for (int i = 0; i < Math.min(requests.length, DESCRIBED_CALLS); i++) {
            group.add(requests[i].describe());
        }
        if (requests.length > DESCRIBED_CALLS) {
            group.add("and " + (requests.length - DESCRIBED_CALLS) + " more");
        }
        return group.toString();
    }

    public void begin(Request[] newRequests) {
        if (requests != newRequests) {
            requests = newRequests;
        }
        epoch.setRelease(epoch.getPlain() + 1);
        if (tracing != null) {
            tracing.begin();
        }
    }

    public void end() {
        if (tracing != null) {
            tracing.end(requests);
        }
        epoch.setRelease(epoch.getPlain() + 1);
    }

    /** A number for the call in progress, or 0 if there is none. */
    long current() {
        long now = epoch.get();
        return now % 2 == 0 ? 0 : now;
    }

    /** The call in progress, or else the latest. */
    public String describe() {
        return describe(requests);
    }

    String stallHint() {
        return health.stallHints.apply(requests);
    }

    /** Tells the watchdog whether a wait has consulted this deadline since it last asked. */
    boolean wasChecked() {
        boolean was = checked;
        checked = false;
        return was;
    }

    /** Whether the call in progress has long stopped consulting its deadline, as every wait of JCCL's own does. */
    boolean isSilent() {
        return silent;
    }

    void setSilent(boolean isSilent) {
        silent = isSilent;
    }

    @Override
    public void check() {
        if (!checked) {
            checked = true;
        }
        if (Thread.currentThread().isInterrupted()) {
            health.fail("was interrupted in " + describe() + health.where(), null);
        }
        if (health.isAlive()) {
            checkDepartures();
            return;
        }
        if (health.failedHere() || (sawFailure && System.nanoTime() - sawFailureNanos > GRACE_NANOS)) {
            throw health.exception();
        }
        if (!sawFailure) {
            sawFailureNanos = System.nanoTime();
            sawFailure = true;
        }
    }

    @Override
    public JcclException explain(JcclException symptom) {
        long start = System.nanoTime();
        Backoff backoff = new Backoff();
        while (health.isAlive() && System.nanoTime() - start < EXPLANATION_NANOS) {
            checkDepartures();
            backoff.rest();
        }
        return health.isAlive() ? symptom : health.exception();
    }

    /** Throws if a rank that this call needs has left without making it. */
    public void checkDepartures() {
        if (health.departures.areAny()) {
            for (Request request : requests) {
                String reason = health.departures.whyNeverFinishes(request);
                if (reason != null) {
                    health.failEverywhere(request.describe() + health.where() + " cannot finish: " + reason, null);
                    throw health.exception();
                }
            }
        }
    }
}
