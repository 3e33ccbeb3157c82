package io.jccl.internal.cuda;

import io.jccl.JcclException;
import io.jccl.internal.os.Build;
import io.jccl.internal.os.Linux;
import io.jccl.internal.os.NativeLibrary;
import java.util.HashMap;
import java.util.Map;

/**
 * Loads NVIDIA's libraries and JavaCPP's glue for them.
 *
 * <p>The dynamic linker gets the first try, because JavaCPP would prefer {@code /usr/local/cuda} to
 * {@code LD_LIBRARY_PATH} and so ignore {@code module load cuda}. JavaCPP's own search comes second.
 */
public final class Libraries {
    /** A class whose initialiser has failed only says so afterwards, without the reason. */
    private static final Map<String, JcclException> FAILURES = new HashMap<>();

    private Libraries() {}

    /** Loads the driver, or says why not. Without one, JavaCPP is never started. */
    public static void loadDriver() {
        NativeLibrary.load();
        try {
            Linux.loadLibrary("libcuda.so.1");
        } catch (JcclException e) {
            throw new JcclException("NVIDIA's driver will not load: " + e.getMessage(), e);
        }
    }

    public static void loadRuntime() {
        loadDriver();
        load("libcudart.so." + Build.cudaMajor(), "org.bytedeco.cuda.global.cudart");
    }

    public static void loadNccl() {
        loadRuntime();
        load("libnccl.so.2", "org.bytedeco.cuda.global.nccl");
    }

    private static synchronized void load(String library, String glueClass) {
        JcclException earlier = FAILURES.get(library);
        if (earlier != null) {
            throw new JcclException(String.valueOf(earlier.getMessage()), earlier);
        }
        String linkerError = null;
        try {
            Linux.loadLibrary(library);
        } catch (JcclException e) {
            linkerError = e.getMessage();
        }
        try {
            Class.forName(glueClass, true, Libraries.class.getClassLoader());
        } catch (ClassNotFoundException | LinkageError e) {
            JcclException failure = new JcclException(
                    linkerError != null
                            ? library + " will not load: " + linkerError + "; add its folder to LD_LIBRARY_PATH"
                            : "JavaCPP's glue for " + library + " will not load: " + e,
                    e);
            FAILURES.put(library, failure);
            throw failure;
        }
    }
}
