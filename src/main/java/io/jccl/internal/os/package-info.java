/**
 * Thin bindings to JCCL's own native library: memory, kernels, system calls and library loading. Nothing here checks
 * addresses; callers pass only what core has validated.
 */
@NullMarked
package io.jccl.internal.os;

import org.jspecify.annotations.NullMarked;
