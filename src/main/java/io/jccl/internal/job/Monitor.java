package io.jccl.internal.job;

/** A thread's calls or waits, as the {@link Watchdog} sees them. */
abstract class Monitor {
    private volatile boolean checked;
    private volatile boolean silent;

    /** A number for the call in progress, or 0 if there is none. */
    abstract long current();

    abstract long timeoutNanos();

    /** That call and its communicator, for people. */
    abstract String describe();

    /** The ranks that it needs. */
    abstract int[] awaitedRanks();

    /** Shows that the thread is not stuck. */
    public final void noteChecked() {
        if (!checked) {
            checked = true;
        }
    }

    /** Tells the watchdog whether a wait has consulted its deadline since it last asked. */
    final boolean wasChecked() {
        boolean was = checked;
        checked = false;
        return was;
    }

    /** Whether the call in progress has long stopped consulting its deadline, as every wait of JCCL's own does. */
    final boolean isSilent() {
        return silent;
    }

    final void setSilent(boolean isSilent) {
        silent = isSilent;
    }
}
