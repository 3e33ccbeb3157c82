/** The host back end between machines. Each machine's lowest rank, its leader, takes part in collectives for all. */
@NullMarked
package io.jccl.internal.host.net;

import org.jspecify.annotations.NullMarked;
