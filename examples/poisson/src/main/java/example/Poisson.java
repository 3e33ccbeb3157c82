package example;

import io.jccl.Communicator;
import io.jccl.Jccl;
import java.util.Locale;

/**
 * Solves Poisson's equation in the unit cube by conjugate gradients. The right-hand side is that of the solution
 * x(1-x) y(1-y) z(1-z), for which the seven-point stencil is exact, so the error that is printed is the solver's alone.
 */
public final class Poisson {
    private static final double TOLERANCE = 1e-12;

    private Poisson() {}

    public static void main(String[] args) {
        int n = args.length > 0 ? Integer.parseInt(args[0]) : 30;
        Jccl.run(world -> run(world, n));
    }

    private static void run(Communicator world, int n) {
        Slab slab = new Slab(world, n);
        double h = 1.0 / (n + 1);
        double[] bump = new double[n];
        for (int i = 0; i < n; i++) {
            bump[i] = (i + 1) * h * (1 - (i + 1) * h);
        }
        double[] source =
                slab.field((x, y, z) -> 2 * h * h * (bump[y] * bump[z] + bump[x] * bump[z] + bump[x] * bump[y]));
        double[] solution = new double[source.length];

        int iterations = solve(slab, source, solution, 20 * n);

        double error = slab.maxDifference(solution, slab.field((x, y, z) -> bump[x] * bump[y] * bump[z]));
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
    private static int solve(Slab slab, double[] source, double[] solution, int maxIterations) {
        double[] residual = source.clone();
        double[] direction = source.clone();
        double[] applied = new double[source.length];
        double norm = slab.dot(residual, residual);
        double goal = norm * TOLERANCE * TOLERANCE;
        for (int iteration = 1; iteration <= maxIterations; iteration++) {
            slab.applyOperator(direction, applied);
            double step = norm / slab.dot(direction, applied);
            for (int i = 0; i < solution.length; i++) {
                solution[i] += step * direction[i];
                residual[i] -= step * applied[i];
            }
            double next = slab.dot(residual, residual);
            // Every rank has the same number here, so all leave the loop together.
            if (next <= goal) {
                return iteration;
            }
            for (int i = 0; i < direction.length; i++) {
                direction[i] = residual[i] + next / norm * direction[i];
            }
            norm = next;
        }
        throw new IllegalStateException("no convergence in " + maxIterations + " iterations");
    }
}
