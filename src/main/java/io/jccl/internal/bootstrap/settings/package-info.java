/** The options, system properties and environment variables, parsed and checked. */
@NullMarked
package io.jccl.internal.bootstrap.settings;

import org.jspecify.annotations.NullMarked;
