package example;

/** The status codes of CUDA's runtime and driver. */
final class Cuda {
    private Cuda() {}

    static void check(int status, String function) {
        if (status != 0) {
            throw new IllegalStateException(function + " failed with CUDA error " + status);
        }
    }
}
