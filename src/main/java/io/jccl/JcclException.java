package io.jccl;

import org.jspecify.annotations.Nullable;

/**
 * A failure that is not misuse: a peer died or left, a deadline passed, calls did not match, or a native library
 * reported an error.
 *
 * <p>When a collective or a transfer throws it, the communicator is dead on every rank, and later calls throw at once
 * with the first cause. Running out of memory in {@link Communicator#allocate} harms nothing.
 */
public final class JcclException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    /**
     * Makes an exception with no cause.
     *
     * @param message what failed, and why
     */
    public JcclException(String message) {
        super(message);
    }

    /**
     * Makes an exception with a cause.
     *
     * @param message what failed, and why
     * @param cause the underlying failure, if any
     */
    public JcclException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }
}
