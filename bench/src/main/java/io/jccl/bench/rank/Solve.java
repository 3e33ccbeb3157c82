package io.jccl.bench.rank;

import example.Problem;

/** A whole run of the Poisson solver, as one call. */
record Solve(Problem problem) implements Workload.Call {
    @Override
    public void run(int root) throws Exception {
        problem.solve();
    }

    @Override
    public String outcome() {
        return problem.iterations() + " " + problem.error() + " " + problem.hash();
    }
}
