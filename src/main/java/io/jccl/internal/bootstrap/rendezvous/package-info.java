/** How ranks meet without MPI: in a store, or on the heap if they are threads. Nothing here knows of launchers. */
@NullMarked
package io.jccl.internal.bootstrap.rendezvous;

import org.jspecify.annotations.NullMarked;
