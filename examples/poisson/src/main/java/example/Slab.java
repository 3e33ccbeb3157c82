package example;

/**
 * One rank's planes of an n by n by n grid, and the arithmetic on them. A field over it is an array of those planes, with
 * one more at each end (the halo) for a copy of the neighbouring rank's nearest plane. Outside the grid every field is zero.
 */
final class Slab {
    /** Gives a value to a grid point. */
    interface Function {
        double at(int x, int y, int z);
    }

    final int n;

    /** The points in one plane. */
    final int plane;

    /** How many planes this rank owns. In a field they are numbered from 1. */
    final int planes;

    private final int firstZ;

    Slab(int n, int rank, int ranks) {
        if (n < ranks) {
            throw new IllegalArgumentException("a grid of " + n + " planes is too small for " + ranks + " ranks");
        }
        this.n = n;
        plane = n * n;
        firstZ = n * rank / ranks;
        planes = n * (rank + 1) / ranks - firstZ;
    }

    double[] field(Function value) {
        double[] field = new double[(planes + 2) * plane];
        for (int i = plane; i < field.length - plane; i++) {
            field[i] = value.at(i % n, i / n % n, firstZ + i / plane - 1);
        }
        return field;
    }

    /** Applies the seven-point negative Laplacian, for a grid spacing of 1, to a field whose halos are up to date. */
    void applyOperator(double[] u, double[] result) {
        for (int row = 0; row < planes * n; row++) {
            int y = row % n;
            for (int x = 0; x < n; x++) {
                int i = plane + row * n + x;
                double alongX = (x > 0 ? u[i - 1] : 0) + (x < n - 1 ? u[i + 1] : 0);
                double alongY = (y > 0 ? u[i - n] : 0) + (y < n - 1 ? u[i + n] : 0);
                result[i] = 6 * u[i] - alongX - alongY - u[i - plane] - u[i + plane];
            }
        }
    }

    /** This rank's share of a dot product. */
    double dot(double[] a, double[] b) {
        double sum = 0;
        for (int i = plane; i < a.length - plane; i++) {
            sum += a[i] * b[i];
        }
        return sum;
    }

    /** Sets {@code result} to {@code a + factor * b}. */
    void addScaled(double[] a, double factor, double[] b, double[] result) {
        for (int i = plane; i < a.length - plane; i++) {
            result[i] = a[i] + factor * b[i];
        }
    }

    /** The largest difference at this rank's points. */
    double maxDifference(double[] a, double[] b) {
        double most = 0;
        for (int i = plane; i < a.length - plane; i++) {
            most = Math.max(most, Math.abs(a[i] - b[i]));
        }
        return most;
    }
}
