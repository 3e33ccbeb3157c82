package io.jccl;

/**
 * An asynchronous call, or a group of them. Any thread may use it.
 *
 * <p>Work that is dropped still runs under its deadline, and the communicator's next call reports its failure.
 */
public interface Work {
    /**
     * Waits until the results can be read and the inputs reused. Only this proves success.
     *
     * @throws JcclException if the work failed, or the thread is interrupted
     * @throws IllegalStateException inside the body of a group
     */
    void await();

    /** {@return whether {@link #await} would return or throw at once} */
    boolean isDone();
}
