/** The commands that verify results: the default one, and {@code check}. */
@NullMarked
package io.jccl.internal.cli.check;

import org.jspecify.annotations.NullMarked;
