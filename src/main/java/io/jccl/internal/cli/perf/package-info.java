/** The {@code perf} command, which times collectives as nccl-tests does. */
@NullMarked
package io.jccl.internal.cli.perf;

import org.jspecify.annotations.NullMarked;
