/** The mailbox's messages: matching, flow control, and frames over shared memory or a transport. {@link
 * io.jccl.internal.host.messages.Messenger} is the way in. One thread at a time may use it. */
@NullMarked
package io.jccl.internal.host.messages;

import org.jspecify.annotations.NullMarked;
