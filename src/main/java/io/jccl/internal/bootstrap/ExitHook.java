package io.jccl.internal.bootstrap;

import io.jccl.internal.core.Job;
import io.jccl.internal.mpi.MpiRuntime;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * At JVM exit, says the goodbyes of jobs that are still open and only then finalizes MPI. Finalizing waits for every
 * rank, so a rank that is waiting for this one must first learn that it has gone.
 */
final class ExitHook {
    private static final Set<Job> OPEN = ConcurrentHashMap.newKeySet();
    private static final AtomicBoolean INSTALLED = new AtomicBoolean();

    private ExitHook() {}

    static void install() {
        if (!INSTALLED.getAndSet(true)) {
            Runtime.getRuntime().addShutdownHook(new Thread(ExitHook::run, "jccl-exit"));
        }
    }

    /** Returns what to run when the job has closed by itself. */
    static Runnable watch(Job job) {
        OPEN.add(job);
        return () -> OPEN.remove(job);
    }

    private static void run() {
        OPEN.forEach(Job::exit);
        MpiRuntime.finishAtExit();
    }
}
