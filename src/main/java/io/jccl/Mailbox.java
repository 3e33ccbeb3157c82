package io.jccl;

import org.jspecify.annotations.Nullable;

/**
 * A communicator's tagged messages: MPI's {@code Isend} and {@code Irecv}. They advance independently of each other and of the
 * communicator's calls, and any number of threads may use them at once. They take host memory only, on both back ends.
 *
 * <p>A receive matches by source and tag. One sender's matching messages never overtake each other, and a message goes to the
 * earliest receive that it matches. A send may have to wait for its receive, so do not await it before that can be posted.
 *
 * <p>The communicator's timeout runs only while a thread is in {@link #probe}, {@link Work#await}, {@link Work#awaitAll} or
 * {@link Work#awaitAny}. A wait fails at once if the ranks that it needs have left.
 */
public interface Mailbox {
    /** In place of a receive's source or tag: matches any. It is {@code MPI_ANY_SOURCE} and {@code MPI_ANY_TAG}. */
    int ANY = -3;

    /**
     * Starts sending a whole buffer, which must not be changed until the work is done.
     *
     * @param buffer host memory
     * @param peer the receiver, which may be this rank
     * @param tag 0 or more
     * @return work that is done when the buffer may be reused, which may be before the message is received
     */
    Work send(DeviceBuffer buffer, int peer, int tag);

    /**
     * Posts a receive. A shorter message fills the start of the buffer. A longer one, or one of another type, fails the
     * communicator with {@link JcclException.Reason#MISMATCH}.
     *
     * @param buffer host memory
     * @param source a rank, or {@link #ANY}
     * @param tag 0 or more, or {@link #ANY}
     * @return work that is done when the message is in the buffer
     */
    Receipt recv(DeviceBuffer buffer, int source, int tag);

    /**
     * Does {@link #send} for an array, as {@link DataType#INT8}.
     *
     * @param bytes the message, which is not copied first
     * @param peer the receiver, which may be this rank
     * @param tag 0 or more
     * @return work that is done when the array may be reused
     */
    Work sendBytes(byte[] bytes, int peer, int tag);

    /**
     * Posts a receive for a message of {@link DataType#INT8}, of any length that fits in an array.
     *
     * @param source a rank, or {@link #ANY}
     * @param tag 0 or more, or {@link #ANY}
     * @return work that is done when {@link Receipt#bytes} has the message
     */
    Receipt recvBytes(int source, int tag);

    /**
     * Waits for a message that no receive has matched, and leaves it unreceived. The next receive with the envelope's source and
     * tag gets that message, unless another thread's receive takes it first.
     *
     * @param source a rank, or {@link #ANY}
     * @param tag 0 or more, or {@link #ANY}
     * @return the envelope of the earliest such message
     * @throws java.util.concurrent.CancellationException if another thread closes the communicator meanwhile
     */
    Envelope probe(int source, int tag);

    /**
     * Does {@link #probe} without waiting.
     *
     * @param source a rank, or {@link #ANY}
     * @param tag 0 or more, or {@link #ANY}
     * @return null if no such message has come, also if its source has left
     */
    @Nullable
    Envelope tryProbe(int source, int tag);
}
