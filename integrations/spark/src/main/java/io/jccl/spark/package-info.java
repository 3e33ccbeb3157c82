/**
 * Runs JCCL in Apache Spark's tasks. Start at {@link io.jccl.spark.JcclSpark}.
 */
@NullMarked
package io.jccl.spark;

import org.jspecify.annotations.NullMarked;
