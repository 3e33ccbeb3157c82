package example;

import java.io.IOException;
import org.bytedeco.cuda.cudart.CUfunc_st;
import org.bytedeco.cuda.cudart.CUmod_st;
import org.bytedeco.cuda.global.cudart;
import org.bytedeco.javacpp.BytePointer;
import org.bytedeco.javacpp.LongPointer;
import org.bytedeco.javacpp.Pointer;
import org.bytedeco.javacpp.PointerPointer;

/** A kernel that is compiled for the current GPU and loaded on it. */
final class Kernel implements AutoCloseable {
    private static final int THREADS_PER_BLOCK = 256;

    private final CUmod_st module = new CUmod_st();
    private final CUfunc_st function = new CUfunc_st();

    private Kernel(byte[] cubin, String name) {
        try (BytePointer image = new BytePointer(cubin)) {
            Cuda.check(cudart.cuModuleLoadData(module, image), "cuModuleLoadData");
        }
        Cuda.check(cudart.cuModuleGetFunction(function, module, name), "cuModuleGetFunction");
    }

    /** Loads the kernel {@code name} from the resource {@code name.cu}. The GPU with that ordinal must be current. */
    static Kernel load(String name, int ordinal) throws IOException {
        int major = attribute(cudart.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, ordinal);
        int minor = attribute(cudart.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, ordinal);
        return new Kernel(Nvrtc.compile(name + ".cu", 10 * major + minor), name);
    }

    /**
     * Queues the kernel with at least that many threads. Its parameters must be addresses or integers. Each value gets
     * eight bytes, of which CUDA reads as many as the parameter has, the low ones first.
     */
    void launch(Stream stream, int threads, long... arguments) {
        int blocks = (threads + THREADS_PER_BLOCK - 1) / THREADS_PER_BLOCK;
        try (LongPointer values = new LongPointer(arguments);
                PointerPointer<Pointer> places = new PointerPointer<>(arguments.length)) {
            for (int i = 0; i < arguments.length; i++) {
                places.put(i, values.getPointer(i));
            }
            Cuda.check(
                    cudart.cuLaunchKernel(
                            function, blocks, 1, 1, THREADS_PER_BLOCK, 1, 1, 0, stream.handle, places, null),
                    "cuLaunchKernel");
        }
    }

    @Override
    public void close() {
        Cuda.check(cudart.cuModuleUnload(module), "cuModuleUnload");
    }

    private static int attribute(int attribute, int ordinal) {
        int[] device = new int[1];
        int[] value = new int[1];
        Cuda.check(cudart.cuDeviceGet(device, ordinal), "cuDeviceGet");
        Cuda.check(cudart.cuDeviceGetAttribute(value, attribute, device[0]), "cuDeviceGetAttribute");
        return value[0];
    }
}
