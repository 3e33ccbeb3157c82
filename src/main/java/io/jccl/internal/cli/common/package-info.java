/** What all commands share: joining the job, reporting failures, and exit statuses. */
@NullMarked
package io.jccl.internal.cli.common;

import org.jspecify.annotations.NullMarked;
