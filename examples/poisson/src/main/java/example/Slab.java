package example;

import io.jccl.Communicator;
import io.jccl.DeviceBuffer;
import io.jccl.ReduceOp;

/**
 * One rank's planes of an n by n by n grid. A field over it is an array of those planes, with one more at each end (the
 * halo) for a copy of the neighbouring rank's nearest plane. Outside the grid every field is zero.
 */
final class Slab {
    /** Gives a value to a grid point. */
    interface Function {
        double at(int x, int y, int z);
    }

    private final Communicator world;
    private final int n;
    private final int plane;
    private final int firstZ;
    private final int planes;

    Slab(Communicator world, int n) {
        if (n < world.size()) {
            throw new IllegalArgumentException(
                    "a grid of " + n + " planes is too small for " + world.size() + " ranks");
        }
        this.world = world;
        this.n = n;
        plane = n * n;
        firstZ = n * world.rank() / world.size();
        planes = n * (world.rank() + 1) / world.size() - firstZ;
    }

    double[] field(Function value) {
        double[] field = new double[(planes + 2) * plane];
        for (int i = plane; i < field.length - plane; i++) {
            field[i] = value.at(i % n, i / n % n, firstZ + i / plane - 1);
        }
        return field;
    }

    /** Applies the seven-point negative Laplacian, for a grid spacing of 1. */
    void applyOperator(double[] u, double[] result) {
        exchangeHalos(u);
        for (int i = plane; i < u.length - plane; i++) {
            int x = i % n;
            int y = i / n % n;
            double alongX = (x > 0 ? u[i - 1] : 0) + (x < n - 1 ? u[i + 1] : 0);
            double alongY = (y > 0 ? u[i - n] : 0) + (y < n - 1 ? u[i + n] : 0);
            result[i] = 6 * u[i] - alongX - alongY - u[i - plane] - u[i + plane];
        }
    }

    double dot(double[] a, double[] b) {
        double sum = 0;
        for (int i = plane; i < a.length - plane; i++) {
            sum += a[i] * b[i];
        }
        return world.allReduceDouble(sum, ReduceOp.SUM);
    }

    double maxDifference(double[] a, double[] b) {
        double most = 0;
        for (int i = plane; i < a.length - plane; i++) {
            most = Math.max(most, Math.abs(a[i] - b[i]));
        }
        return world.allReduceDouble(most, ReduceOp.MAX);
    }

    /** Every rank sends and receives at once. In a group that cannot deadlock, whatever the order of the calls. */
    private void exchangeHalos(double[] u) {
        DeviceBuffer field = DeviceBuffer.wrap(u);
        int below = world.rank() - 1;
        int above = world.rank() + 1;
        world.async()
                .group(group -> {
                    if (below >= 0) {
                        group.send(planeOf(field, 1), below);
                        group.recv(planeOf(field, 0), below);
                    }
                    if (above < world.size()) {
                        group.send(planeOf(field, planes), above);
                        group.recv(planeOf(field, planes + 1), above);
                    }
                })
                .await();
    }

    private DeviceBuffer planeOf(DeviceBuffer field, long index) {
        return field.slice(index * plane, plane);
    }
}
