/**
 * NCCL's collectives for Java programs, on GPUs or on the host. Start at {@link io.jccl.Jccl}.
 *
 * <h2>Order and threads</h2>
 *
 * Calls on a communicator run in the order of issue, whether blocking or asynchronous, and every rank must issue the
 * same collectives in the same order. Any thread may issue, but not two at once. A lock is not enough, because threads win it
 * in different orders on different ranks: issue from one thread, or give each thread its own
 * {@linkplain io.jccl.Communicator#split split}. {@link io.jccl.Work}, {@code abort} and {@code close} may be used from any
 * thread. The caller's current CUDA device is left as it was.
 *
 * <h2>Errors</h2>
 *
 * Misuse, a null argument included, is an {@link java.lang.IllegalArgumentException} or
 * {@link java.lang.IllegalStateException}. It is thrown before anything is sent, and the communicator stays usable.
 * Everything else is a {@link io.jccl.JcclException}.
 *
 * <p>Programs do not implement the interfaces of this package, which may gain methods.
 */
@NullMarked
package io.jccl;

import org.jspecify.annotations.NullMarked;
