/**
 * What a communicator asks of a back end, and what start-up asks of a launcher. Every wait takes a Deadline and ends by an
 * exception from it.
 */
@NullMarked
package io.jccl.internal.spi;

import org.jspecify.annotations.NullMarked;
