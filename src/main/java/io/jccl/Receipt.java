package io.jccl;

/**
 * A receive that was posted to a {@link Mailbox}: MPI's request and its status in one.
 *
 * <p>What it says of the message can be read once it is done. Before that, those methods throw {@link IllegalStateException}.
 * If the receive failed or was withdrawn, they throw what {@link #await} does.
 */
public interface Receipt extends Work {
    /** {@return the rank that sent the message} */
    int source();

    /** {@return the message's tag} */
    int tag();

    /** {@return how many elements the message had} */
    long count();

    /**
     * {@return the message of {@link Mailbox#recvBytes}, as the same array each time}
     *
     * @throws IllegalStateException if the message went into a buffer
     */
    byte[] bytes();

    /**
     * Withdraws the receive, unless it has matched a message. It is then done, and {@link #await} throws
     * {@link java.util.concurrent.CancellationException}.
     *
     * @return whether this call withdrew it
     */
    boolean cancel();
}
