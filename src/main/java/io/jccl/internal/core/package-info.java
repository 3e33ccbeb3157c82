/**
 * The one Communicator: argument checks, call numbers, order, deadlines, failure and diagnosis, for both back ends.
 * The first failure of a communicator is final, and reaches the other ranks over the control link.
 */
@NullMarked
package io.jccl.internal.core;

import org.jspecify.annotations.NullMarked;
