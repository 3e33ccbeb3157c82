/** The {@code doctor} command, which says what a machine has and lacks. */
@NullMarked
package io.jccl.internal.cli.doctor;

import org.jspecify.annotations.NullMarked;
