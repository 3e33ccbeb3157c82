package example;

import java.nio.DoubleBuffer;
import mpi.MPI;
import mpi.MPIException;

/**
 * {@link Poisson#solve} on Open MPI's Java bindings, with the same {@link Slab} for the arithmetic. Messages go through
 * direct buffers, which on small grids is faster than passing the arrays. Persistent requests are no faster.
 */
final class BindingsPoisson {
    private static final int TAG = 0;

    private final int below;
    private final int above;
    private final DoubleBuffer outgoing;
    private final DoubleBuffer incoming;
    private final DoubleBuffer scalar = MPI.newDoubleBuffer(1);

    BindingsPoisson(int rank, int ranks, int plane) {
        below = rank > 0 ? rank - 1 : MPI.PROC_NULL;
        above = rank < ranks - 1 ? rank + 1 : MPI.PROC_NULL;
        outgoing = MPI.newDoubleBuffer(plane);
        incoming = MPI.newDoubleBuffer(plane);
    }

    int solve(Slab slab, double[] source, double[] solution) throws MPIException {
        double[] residual = source.clone();
        double[] direction = source.clone();
        double[] applied = new double[source.length];
        double norm = sum(slab.dot(residual, residual));
        double goal = norm * Poisson.TOLERANCE * Poisson.TOLERANCE;
        int maxIterations = 20 * slab.n;
        for (int iteration = 1; iteration <= maxIterations; iteration++) {
            exchange(direction, 1, 0, below);
            exchange(direction, slab.planes, slab.planes + 1, above);
            slab.applyOperator(direction, applied);
            double step = norm / sum(slab.dot(direction, applied));
            slab.addScaled(solution, step, direction, solution);
            slab.addScaled(residual, -step, applied, residual);
            double next = sum(slab.dot(residual, residual));
            if (next <= goal) {
                return iteration;
            }
            slab.addScaled(residual, next / norm, direction, direction);
            norm = next;
        }
        throw new IllegalStateException("no convergence in " + maxIterations + " iterations");
    }

    /** Sends one plane of a field to a neighbour, and receives the neighbour's into another. */
    private void exchange(double[] field, int sent, int halo, int neighbour) throws MPIException {
        if (neighbour != MPI.PROC_NULL) {
            int plane = outgoing.capacity();
            outgoing.put(0, field, sent * plane, plane);
            MPI.COMM_WORLD.sendRecv(
                    outgoing, plane, MPI.DOUBLE, neighbour, TAG, incoming, plane, MPI.DOUBLE, neighbour, TAG);
            incoming.get(0, field, halo * plane, plane);
        }
    }

    private double sum(double share) throws MPIException {
        scalar.put(0, share);
        MPI.COMM_WORLD.allReduce(scalar, 1, MPI.DOUBLE, MPI.SUM);
        return scalar.get(0);
    }
}
