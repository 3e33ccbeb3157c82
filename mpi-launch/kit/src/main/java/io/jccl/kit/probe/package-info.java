/**
 * Tries the rules of docs/emulator.md on the CUDA and NCCL libraries that the process finds, with no JCCL in between.
 * A probe has fresh processes, because it may leave calls stuck, and it frees nothing. A call that only prepares a trial
 * throws if it fails. What the trial itself sees is a finding, whatever it is.
 */
@NullMarked
package io.jccl.kit.probe;

import org.jspecify.annotations.NullMarked;
