package io.jccl.internal.job;

import io.jccl.internal.job.control.ControlLink;
import io.jccl.internal.job.control.Notice;
import io.jccl.internal.os.Daemon;
import io.jccl.internal.os.Durations;
import io.jccl.internal.os.Log;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Keeps every deadline of a job, on a thread that never calls native code. When a call has lasted too long it has rank
 * 0 find out where everyone is; that report then fails the communicator, which ends the call's wait.
 */
final class Watchdog {
    private static final long WARNING_NANOS = 60_000_000_000L;
    private static final long MAX_TICK_NANOS = 50_000_000;
    private static final long MIN_TICK_NANOS = 1_000_000;

    /** A longer gap between ticks means that this whole process stood still, which is not time spent waiting. */
    private static final long MAX_GAP_NANOS = 1_000_000_000L;

    /** How long one call has been seen in progress, and what has been done about it. */
    private static final class Watch {
        final long call;
        long waitedNanos;
        long silentNanos;
        long failedNanos;
        boolean askedForWarning;
        boolean warned;
        boolean expired;
        boolean givenUp;
        String description = "";

        Watch(long call) {
            this.call = call;
        }
    }

    private final Job job;
    private final ControlLink link;
    private final long timeoutNanos;
    private Map<CallMonitor, Watch> watches = new HashMap<>();
    private volatile @Nullable Daemon thread;
    private volatile boolean stopped;
    private volatile long queriedNanos = System.nanoTime() - 2 * StallSurveys.QUIET_NANOS;

    Watchdog(Job job, ControlLink link) {
        this.job = job;
        this.link = link;
        timeoutNanos = job.facts.timeoutNanos();
    }

    void start() {
        thread = Daemon.start("watchdog", this::run);
    }

    void stop() {
        stopped = true;
        Daemon running = thread;
        if (running != null) {
            LockSupport.unpark(running);
            running.awaitEnd(MAX_TICK_NANOS * 4);
        }
    }

    /** Notes that rank 0 has asked where this rank is, and so is about to report. */
    void noteQuery() {
        queriedNanos = System.nanoTime();
    }

    private void run() {
        long tickNanos = Math.max(MIN_TICK_NANOS, Math.min(MAX_TICK_NANOS, timeoutNanos / 20));
        for (long before = System.nanoTime(); !stopped; LockSupport.parkNanos(tickNanos)) {
            long now = System.nanoTime();
            try {
                tick(Math.min(now - before, MAX_GAP_NANOS));
            } catch (OutOfMemoryError e) {
                // The program has filled the heap, and may recover. Deadlines must outlast that.
                continue;
            }
            before = now;
        }
    }

    private void tick(long elapsedNanos) {
        Map<CallMonitor, Watch> current = new HashMap<>();
        for (CommunicatorStatus health : job.watched()) {
            for (CallMonitor activity : new CallMonitor[] {health.running, health.issuing}) {
                long call = activity.current();
                Watch watch = watches.get(activity);
                if (watch != null && watch.call == call) {
                    current.put(activity, watch);
                    review(health, activity, watch, elapsedNanos);
                } else if (call != 0) {
                    current.put(activity, new Watch(call));
                }
            }
        }
        watches = current;
    }

    private void review(CommunicatorStatus health, CallMonitor activity, Watch watch, long elapsedNanos) {
        watch.waitedNanos += elapsedNanos;
        watch.silentNanos = activity.wasChecked() ? 0 : watch.silentNanos + elapsedNanos;
        activity.setSilent(watch.silentNanos > Math.min(timeoutNanos / 2, CommunicatorStatus.STUCK_NANOS));
        if (!health.isAlive()) {
            // A thread that had no chance to run, as in a collection, is not stuck.
            watch.failedNanos += Math.min(elapsedNanos, 2 * MAX_TICK_NANOS);
            if (watch.failedNanos > CommunicatorStatus.STUCK_NANOS && !watch.givenUp) {
                watch.givenUp = true;
                Log.error(health.exception().getMessage() + "; " + job.name(job.facts.rank())
                        + " is stuck in native code in " + activity.describe() + " and cannot throw");
                job.facts.onStuck().run();
            }
        } else if (watch.waitedNanos >= timeoutNanos) {
            expire(health, activity, watch);
        } else if (watch.waitedNanos >= WARNING_NANOS
                && !watch.warned
                && timeoutNanos - WARNING_NANOS > MAX_GAP_NANOS) {
            warn(health, activity, watch);
        }
    }

    /** Rank 0 gives one warning for all. Only if it does not does each waiting rank give its own. */
    private void warn(CommunicatorStatus health, CallMonitor activity, Watch watch) {
        String call = activity.describe() + health.where();
        String outcome = "has waited " + Durations.format(WARNING_NANOS);
        if (!link.reaches(0)) {
            watch.warned = true;
            Log.warning(call + " " + outcome + ": " + withoutHub());
        } else if (!watch.askedForWarning) {
            watch.askedForWarning = true;
            link.sendToHub(new Notice.Stalled(health.id, health.ranks, call, outcome, false).encode());
        } else if (watch.waitedNanos - WARNING_NANOS > hubPatienceNanos()) {
            watch.warned = true;
            if (System.nanoTime() - queriedNanos > StallSurveys.QUIET_NANOS + 2 * hubPatienceNanos()) {
                Log.warning(call + " " + outcome + ": " + silentHub());
            }
        }
    }

    private void expire(CommunicatorStatus health, CallMonitor activity, Watch watch) {
        String outcome = "timed out after " + Durations.format(timeoutNanos);
        if (!watch.expired) {
            watch.expired = true;
            watch.description = activity.describe() + health.where();
            link.sendToHub(new Notice.Stalled(health.id, health.ranks, watch.description, outcome, true).encode());
        }
        if (!link.reaches(0)) {
            health.failEverywhere(watch.description + " " + outcome + ": " + withoutHub(), null);
        } else if (watch.waitedNanos - timeoutNanos > hubPatienceNanos()) {
            health.failEverywhere(watch.description + " " + outcome + ": " + silentHub(), null);
        }
    }

    private long hubPatienceNanos() {
        return 2 * StallSurveys.patienceNanos(timeoutNanos);
    }

    private String silentHub() {
        return job.name(job.facts.rank()) + " is in it; " + job.name(0) + " " + StallReport.NOT_ANSWERING;
    }

    private String withoutHub() {
        return job.name(job.facts.rank()) + " is in it, and cannot ask where the others are, because " + job.name(0)
                + " has left or was never reached";
    }
}
