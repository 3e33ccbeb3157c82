package example;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import org.bytedeco.cuda.global.nvrtc;
import org.bytedeco.cuda.nvrtc._nvrtcProgram;
import org.bytedeco.javacpp.BytePointer;
import org.bytedeco.javacpp.PointerPointer;
import org.bytedeco.javacpp.SizeTPointer;

/** Compiles CUDA C++ at run time. It needs no GPU. */
final class Nvrtc {
    private Nvrtc() {}

    /**
     * Compiles a resource for one architecture, such as 90 for {@code sm_90}. The result is machine code and not PTX,
     * which a driver that is older than NVRTC would refuse.
     */
    static byte[] compile(String resource, int architecture) throws IOException {
        _nvrtcProgram program = new _nvrtcProgram();
        try (BytePointer source = new BytePointer(read(resource), UTF_8);
                BytePointer name = new BytePointer(resource, UTF_8)) {
            check(nvrtc.nvrtcCreateProgram(program, source, name, 0, (PointerPointer<?>) null, null));
        }
        try (PointerPointer<BytePointer> options = new PointerPointer<>("--gpu-architecture=sm_" + architecture);
                SizeTPointer size = new SizeTPointer(1)) {
            if (nvrtc.nvrtcCompileProgram(program, 1, options) != nvrtc.NVRTC_SUCCESS) {
                check(nvrtc.nvrtcGetProgramLogSize(program, size));
                byte[] log = new byte[Math.toIntExact(size.get())];
                check(nvrtc.nvrtcGetProgramLog(program, log));
                throw new IllegalStateException(resource + " does not compile:\n" + new String(log, UTF_8).trim());
            }
            check(nvrtc.nvrtcGetCUBINSize(program, size));
            byte[] cubin = new byte[Math.toIntExact(size.get())];
            check(nvrtc.nvrtcGetCUBIN(program, cubin));
            return cubin;
        } finally {
            check(nvrtc.nvrtcDestroyProgram(program));
        }
    }

    private static String read(String resource) throws IOException {
        try (InputStream in = Nvrtc.class.getResourceAsStream(resource)) {
            if (in == null) {
                throw new FileNotFoundException(resource + " is not on the class path");
            }
            return new String(in.readAllBytes(), UTF_8);
        }
    }

    private static void check(int status) {
        if (status != nvrtc.NVRTC_SUCCESS) {
            throw new IllegalStateException(nvrtc.nvrtcGetErrorString(status).getString());
        }
    }
}
