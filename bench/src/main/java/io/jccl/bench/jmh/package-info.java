/** The JMH harness, which times one Java contender on its own. */
@NullMarked
package io.jccl.bench.jmh;

import org.jspecify.annotations.NullMarked;
