package io.jccl.internal.spi;

import io.jccl.BackendKind;
import io.jccl.Device;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * Moves one communicator's bytes. It trusts its arguments. After any exception from {@link #run}, {@link #enqueue} or
 * {@link Enqueued#await} it gets only {@link #abort} and {@link #close}.
 */
public interface Backend {
    /** Calls that are on a GPU's stream. */
    interface Enqueued {
        /** Waits for the calls. Exactly one of this and {@link #discard} is called. */
        void await(Deadline deadline);

        /** Gives up on the calls, after {@link Backend#abort}. */
        void discard();
    }

    /** A place in a GPU's stream. */
    interface StreamPosition {}

    BackendKind kind();

    Device device();

    /** Allocates zeroed memory. Any thread may call it at any time before {@link #close}. */
    Allocation allocate(long bytes);

    /** Runs one call, or a group whose calls that are made of transfers come first, to its end. */
    void run(Call[] calls, Deadline deadline);

    /** Whether {@link #enqueue} would return without waiting for a peer or for a copy to the host. */
    default boolean enqueuesAtOnce(Call[] calls) {
        return false;
    }

    /** Refuses, as misuse, a program's stream that cannot take calls now. */
    default void checkStream(long stream) {}

    /** Orders the {@linkplain Call#exposed exposed} calls, whenever they run, after what the default stream holds now. */
    default void followDefaultStream(Call[] calls) {}

    /** Starts calls on GPU buffers, in order with the program's stream if there is one. */
    default Enqueued enqueue(Call[] calls, OptionalLong stream, Deadline deadline) {
        throw new UnsupportedOperationException("this back end has no streams");
    }

    /** A rule of this back end that may be why these calls are stalled, or "". Any thread may ask. */
    default String explainStall(Call[] calls) {
        return "";
    }

    /** Does any work that only the program's threads may do, or that would otherwise wait for the next call. */
    default void assist() {}

    /**
     * Builds the back end of a new communicator. Every rank of this one calls it.
     *
     * @param members the new communicator's ranks in this one, in their new order; empty if this rank joins none
     * @param agreement among the ranks of this communicator
     * @return null if this rank joins none
     */
    @Nullable
    Backend split(int[] members, Agreement agreement, Deadline deadline);

    /** Stops work in flight from touching the program's memory, as far as can be done in about a second. Repeatable. */
    void abort();

    /** Releases everything, waiting at most about that long. No call is in progress. */
    void close(long timeoutNanos);

    /**
     * At JVM exit, with no call in progress: waits about that long for what this rank has sent, here and on communicators
     * split from this one, to leave the process. It takes no calls afterwards.
     */
    default void drain(long nanos) {}

    /** Whether {@link #drain} would have nothing to do. */
    default boolean isDrained() {
        return true;
    }
}
