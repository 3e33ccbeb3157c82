/** The bundle's trials of how JCCL fails. They use only its public API, and are not part of the library. */
@NullMarked
package io.jccl.kit;

import org.jspecify.annotations.NullMarked;
