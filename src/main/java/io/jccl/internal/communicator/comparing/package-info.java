/** What {@code JCCL_CHECK=1} wraps round a back end, so that the ranks compare each call before they run it. */
@NullMarked
package io.jccl.internal.communicator.comparing;

import org.jspecify.annotations.NullMarked;
