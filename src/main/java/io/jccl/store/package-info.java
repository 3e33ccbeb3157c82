/**
 * Key-value stores through which ranks find each other when there is no MPI.
 *
 * <p>Stores are safe for use by several threads. Misuse, and use after {@code close}, is an
 * {@link java.lang.IllegalArgumentException} or {@link java.lang.IllegalStateException}; a timeout or a lost connection
 * is a {@link io.jccl.JcclException}.
 */
@NullMarked
package io.jccl.store;

import org.jspecify.annotations.NullMarked;
