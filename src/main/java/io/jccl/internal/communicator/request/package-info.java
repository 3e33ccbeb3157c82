/** Calls as the program made them, and the checks of their arguments, alone and as a group. Misuse ends here. */
@NullMarked
package io.jccl.internal.communicator.request;

import org.jspecify.annotations.NullMarked;
