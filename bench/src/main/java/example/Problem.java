package example;

import io.jccl.Communicator;
import java.util.Arrays;

/** One rank's part of the example's problem, to be solved again and again on one library. */
public final class Problem {
    private interface Solver {
        int solve(Slab slab, double[] source, double[] solution) throws Exception;
    }

    private final Slab slab;
    private final Solver solver;
    private final double[] source;
    private final double[] solution;
    private int iterations;

    private Problem(Slab slab, Solver solver) {
        this.slab = slab;
        this.solver = solver;
        source = Poisson.source(slab);
        solution = new double[source.length];
    }

    public static Problem onJccl(Communicator world, int side) {
        return new Problem(
                new Slab(side, world.rank(), world.size()),
                (slab, source, solution) -> Poisson.solve(world, slab, source, solution));
    }

    public static Problem onBindings(int rank, int ranks, int side) {
        Slab slab = new Slab(side, rank, ranks);
        return new Problem(slab, new BindingsPoisson(rank, ranks, slab.plane)::solve);
    }

    public void solve() throws Exception {
        Arrays.fill(solution, 0);
        iterations = solver.solve(slab, source, solution);
    }

    public int iterations() {
        return iterations;
    }

    /** The largest distance from the exact solution at this rank's points. */
    public double error() {
        return slab.maxDifference(solution, Poisson.exactSolution(slab));
    }

    /** A hash of every bit of this rank's solution. */
    public int hash() {
        return Arrays.hashCode(solution);
    }
}
