/** The program behind {@code bench/run}: it starts the contenders, gives them turns and reports. */
@NullMarked
package io.jccl.bench.driver;

import org.jspecify.annotations.NullMarked;
