package io.jccl.bench.jmh;

import java.util.List;
import org.openjdk.jmh.infra.BenchmarkParams;
import org.openjdk.jmh.infra.IterationParams;
import org.openjdk.jmh.profile.InternalProfiler;
import org.openjdk.jmh.results.AggregationPolicy;
import org.openjdk.jmh.results.IterationResult;
import org.openjdk.jmh.results.ScalarResult;

/** Adds the slowest rank's time to each iteration. JMH's own score is only this rank's. */
public final class SlowestRank implements InternalProfiler {
    @Override
    public String getDescription() {
        return "The time of the slowest rank";
    }

    @Override
    public void beforeIteration(BenchmarkParams benchmark, IterationParams iteration) {}

    @Override
    public List<ScalarResult> afterIteration(
            BenchmarkParams benchmark, IterationParams iteration, IterationResult result) {
        double slowest = Harness.library().max(result.getPrimaryResult().getScore());
        return List.of(new ScalarResult("slowest", slowest, result.getScoreUnit(), AggregationPolicy.AVG));
    }
}
