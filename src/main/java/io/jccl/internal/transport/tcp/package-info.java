/**
 * The transport over TCP, for jobs without MPI. Two ranks share one connection, which is made when either first needs it.
 *
 * <p>A receiver always reads its socket, so one message never holds up another. A short message is sent at once if the receiver
 * has credited the sender with room for it. Any other is only announced, and follows when its receive has been posted.
 *
 * <p>{@code TcpTransport} is thread-safe. Its lock guards everything else here.
 */
@NullMarked
package io.jccl.internal.transport.tcp;

import org.jspecify.annotations.NullMarked;
