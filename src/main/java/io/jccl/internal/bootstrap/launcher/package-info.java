/** Who am I: finds what started this process, reads its rank and size, and opens the matching rendezvous. */
@NullMarked
package io.jccl.internal.bootstrap.launcher;

import org.jspecify.annotations.NullMarked;
