package io.jccl.internal.mpi;

import io.jccl.JcclException;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A non-blocking MPI operation, which {@link ProgressEngine} starts and tests, and which any thread may ask about. */
public final class QueuedRequest {
    private final BooleanSupplier abandoned;
    private final Supplier<Mpi.Request> starter;
    private Mpi.@Nullable Request request;
    private volatile boolean done;
    private volatile boolean cancelDue;
    private volatile @Nullable JcclException failure;

    QueuedRequest(BooleanSupplier abandoned, Supplier<Mpi.Request> starter) {
        this.abandoned = abandoned;
        this.starter = starter;
    }

    /** Whether it had completed by the last poll. Throws if it had failed. */
    public boolean isDone() {
        JcclException cause = failure;
        if (cause != null) {
            throw new JcclException(String.valueOf(cause.getMessage()), cause);
        }
        return done;
    }

    /** Has the next poll cancel a receive. */
    public void cancel() {
        cancelDue = true;
    }

    void start() {
        try {
            request = abandoned.getAsBoolean() ? null : starter.get();
        } catch (JcclException e) {
            failure = e;
        }
    }

    /** Returns true once there is no point in testing again. */
    boolean test() {
        if (request == null || abandoned.getAsBoolean()) {
            return true;
        }
        try {
            if (cancelDue) {
                cancelDue = false;
                request.cancel();
            }
            boolean complete = request.test();
            done = complete;
            return complete;
        } catch (JcclException e) {
            failure = e;
            return true;
        }
    }

    void fail(JcclException cause) {
        failure = cause;
    }
}
