/**
 * Moves bytes between machines, for the host back end. Nothing here waits: a send or receive is queued, and advances when
 * a thread polls. A transport is only ever handed native memory that JCCL owns.
 */
@NullMarked
package io.jccl.internal.transport;

import org.jspecify.annotations.NullMarked;
