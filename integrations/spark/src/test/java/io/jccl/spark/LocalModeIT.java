package io.jccl.spark;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jccl.JcclException;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.junit.jupiter.api.Test;

/** Ranks are threads of the driver. */
class LocalModeIT extends SparkContract {
    LocalModeIT() {
        super(LoopbackSpark.testConf("local[3]"), 3);
    }

    @Test
    void tooFewSlotsAreRefusedAtOnce() {
        assertThatThrownBy(() -> JcclSpark.mapPartitions(numbers(4), SparkContract::rankAndTotal))
                .isInstanceOf(JcclException.class)
                .hasMessageContaining("use the master local[4]");
    }

    @Test
    void startUpTimesOutIfATaskNeverJoins() {
        // A cached partition is computed before the function is called.
        JavaRDD<Integer> late = numbers(2)
                .map(number -> {
                    waitUntil(() -> number == 0 || TaskContext.get().isInterrupted());
                    TaskContext.get().killTaskIfInterrupted();
                    return number;
                })
                .cache();
        withTimeout(
                "500ms", () -> assertThatThrownBy(JcclSpark.mapPartitions(late, SparkContract::rankAndTotal)::collect)
                        .hasMessageContaining("init timed out after 500 ms: rank 0")
                        .hasMessageContaining("waiting for all 2 tasks of Spark stage"));
    }
}
