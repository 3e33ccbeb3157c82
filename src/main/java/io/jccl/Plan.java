package io.jccl;

/**
 * A group of calls that is recorded and checked once, and run many times: a solver's halo exchange, or the averaging of a
 * model's gradients. {@link Communicator#plan} makes one.
 *
 * <p>Running it means exactly what issuing that {@linkplain AsyncCollectives#group group} means, so another rank may match it
 * with a plain group. Its buffers may be read and written between runs. It keeps them allocated until it, or its communicator,
 * is closed.
 */
public interface Plan extends AutoCloseable {
    /**
     * Runs the calls, and returns when they have finished. Once warm, it allocates nothing within a machine and on NCCL.
     *
     * @throws IllegalStateException if the plan is running or closed
     */
    void run();

    /**
     * Starts the calls, as {@link Communicator#async()} does.
     *
     * @return all of the calls, which finish together
     * @throws IllegalStateException if the plan is running or closed
     */
    Work start();

    /**
     * Starts the calls in order with the program's work on a CUDA stream, as {@link Communicator#async(long)} does. All of the
     * plan's buffers must be on the GPU.
     *
     * @param cudaStream a {@code cudaStream_t} of the communicator's device
     * @return all of the calls, which finish together
     * @throws IllegalStateException if the plan is running or closed, and on the host back end
     */
    Work start(long cudaStream);

    /** Lets go of the buffers, now or when the run in progress ends. It is repeatable, and other ranks take no part. */
    @Override
    void close();
}
