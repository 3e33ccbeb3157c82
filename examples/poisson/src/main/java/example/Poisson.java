package example;

import io.jccl.Communicator;
import io.jccl.DeviceBuffer;
import io.jccl.Jccl;
import io.jccl.Plan;
import io.jccl.ReduceOp;
import java.util.Locale;
import java.util.function.LongFunction;

/**
 * Solves Poisson's equation in the unit cube by conjugate gradients. The right-hand side is that of the solution
 * x(1-x) y(1-y) z(1-z), for which the seven-point stencil is exact, so the error that is printed is the solver's alone.
 */
public final class Poisson {
    static final double TOLERANCE = 1e-12;

    private Poisson() {}

    public static void main(String[] args) {
        int n = args.length > 0 ? Integer.parseInt(args[0]) : 30;
        Jccl.run(world -> run(world, n));
    }

    private static void run(Communicator world, int n) {
        Slab slab = new Slab(n, world.rank(), world.size());
        double[] source = source(slab);
        double[] solution = new double[source.length];

        int iterations = solve(world, slab, source, solution);

        double error = world.allReduceDouble(slab.maxDifference(solution, exactSolution(slab)), ReduceOp.MAX);
        if (world.isMain()) {
            System.out.printf(
                    Locale.ROOT,
                    "%d ranks on %s: %d iterations, error %.1e%n",
                    world.size(),
                    world.backend(),
                    iterations,
                    error);
        }
    }

    /** Improves a solution that starts at zero, and returns the number of iterations. */
    static int solve(Communicator world, Slab slab, double[] source, double[] solution) {
        double[] residual = source.clone();
        double[] direction = source.clone();
        double[] applied = new double[source.length];
        double norm = world.allReduceDouble(slab.dot(residual, residual), ReduceOp.SUM);
        double goal = norm * TOLERANCE * TOLERANCE;
        int maxIterations = 20 * slab.n;
        try (Plan haloExchange = planHaloExchange(world, slab, direction)) {
            for (int iteration = 1; iteration <= maxIterations; iteration++) {
                haloExchange.run();
                slab.applyOperator(direction, applied);
                double step = norm / world.allReduceDouble(slab.dot(direction, applied), ReduceOp.SUM);
                slab.addScaled(solution, step, direction, solution);
                slab.addScaled(residual, -step, applied, residual);
                double next = world.allReduceDouble(slab.dot(residual, residual), ReduceOp.SUM);
                // Every rank has the same number here, so all leave the loop together.
                if (next <= goal) {
                    return iteration;
                }
                slab.addScaled(residual, next / norm, direction, direction);
                norm = next;
            }
        }
        throw new IllegalStateException("no convergence in " + maxIterations + " iterations");
    }

    /**
     * Every rank sends its outer planes to its neighbours' halos. A plan's calls run together, so they cannot deadlock,
     * whatever their order. At the grid's ends there is no neighbour, and the halo stays zero.
     */
    private static Plan planHaloExchange(Communicator world, Slab slab, double[] field) {
        int below = world.rank() > 0 ? world.rank() - 1 : Communicator.NO_RANK;
        int above = world.rank() < world.size() - 1 ? world.rank() + 1 : Communicator.NO_RANK;
        DeviceBuffer whole = DeviceBuffer.wrap(field);
        LongFunction<DeviceBuffer> plane = index -> whole.slice(index * slab.plane, slab.plane);
        return world.plan(calls -> {
            calls.sendRecv(plane.apply(1), below, plane.apply(0), below);
            calls.sendRecv(plane.apply(slab.planes), above, plane.apply(slab.planes + 1), above);
        });
    }

    static double[] source(Slab slab) {
        double h = 1.0 / (slab.n + 1);
        double[] bump = bump(slab.n);
        return slab.field((x, y, z) -> 2 * h * h * (bump[y] * bump[z] + bump[x] * bump[z] + bump[x] * bump[y]));
    }

    static double[] exactSolution(Slab slab) {
        double[] bump = bump(slab.n);
        return slab.field((x, y, z) -> bump[x] * bump[y] * bump[z]);
    }

    /** x(1-x) at the points of one axis. */
    private static double[] bump(int n) {
        double h = 1.0 / (n + 1);
        double[] bump = new double[n];
        for (int i = 0; i < n; i++) {
            bump[i] = (i + 1) * h * (1 - (i + 1) * h);
        }
        return bump;
    }
}
