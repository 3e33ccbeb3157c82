package io.jccl.internal.cuda;

import io.jccl.JcclException;
import org.bytedeco.javacpp.annotation.Platform;
import org.bytedeco.javacpp.annotation.Properties;

/** JavaCPP's CUDA preset for one major version of CUDA, and the artifact of JCCL that brings it. */
public record Preset(int cudaMajor) {
    /** How a preset names the runtime that it links to, up to the major version. */
    private static final String RUNTIME_LINK = "cudart@.";

    /** Reads the preset's annotations, which load no native code and survive in a shaded jar. */
    public static Preset onClassPath() {
        try {
            Class<?> preset = Class.forName("org.bytedeco.cuda.presets.cudart", false, Preset.class.getClassLoader());
            for (Platform platform : preset.getAnnotation(Properties.class).value()) {
                for (String link : platform.link()) {
                    if (link.startsWith(RUNTIME_LINK)) {
                        return new Preset(Integer.parseInt(link.split("\\.", -1)[1]));
                    }
                }
            }
        } catch (ClassNotFoundException | LinkageError e) {
            throw new JcclException("the class path lacks org.bytedeco:cuda or org.bytedeco:javacpp: " + e, e);
        }
        throw new JcclException("the org.bytedeco:cuda on the class path names no CUDA runtime");
    }

    /** The preset of JCCL's other artifact. */
    public Preset other() {
        return new Preset(cudaMajor == 12 ? 13 : 12);
    }

    /** Whether that failure to load CUDA says to use this preset. */
    public boolean isRemedyFor(JcclException failure) {
        return String.valueOf(failure.getMessage()).contains(asRemedy());
    }

    /** The error for CUDA's status 35. */
    JcclException driverTooOld() {
        return new JcclException("NVIDIA's driver is too old for CUDA " + cudaMajor + " (CUDA error 35); "
                + (cudaMajor > 12 ? other().asRemedy() + ", or " : "") + "update the driver");
    }

    String asRemedy() {
        return "use " + artifact() + " (the build for CUDA " + cudaMajor + ")";
    }

    String artifact() {
        return cudaMajor == 12 ? "io.jccl:jccl-cuda12" : "io.jccl:jccl";
    }

    String runtimeLibrary() {
        return "libcudart.so." + cudaMajor;
    }
}
