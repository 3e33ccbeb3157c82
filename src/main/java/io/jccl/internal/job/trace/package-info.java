/**
 * Records calls for people: a timeline in Chrome's trace format, and Flight Recorder events.
 */
@NullMarked
package io.jccl.internal.job.trace;

import org.jspecify.annotations.NullMarked;
