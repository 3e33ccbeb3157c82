/**
 * The NCCL back end. It trusts its arguments. One thread at a time runs calls, while another may enqueue.
 */
@NullMarked
package io.jccl.internal.nccl;

import org.jspecify.annotations.NullMarked;
