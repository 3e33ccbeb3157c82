/** What runs inside the ranks of a Java contender. */
@NullMarked
package io.jccl.bench.rank;

import org.jspecify.annotations.NullMarked;
