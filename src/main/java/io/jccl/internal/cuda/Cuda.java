package io.jccl.internal.cuda;

import static org.bytedeco.cuda.global.cudart.cudaDeviceGetPCIBusId;
import static org.bytedeco.cuda.global.cudart.cudaErrorInsufficientDriver;
import static org.bytedeco.cuda.global.cudart.cudaErrorMemoryAllocation;
import static org.bytedeco.cuda.global.cudart.cudaErrorNoDevice;
import static org.bytedeco.cuda.global.cudart.cudaGetDeviceCount;
import static org.bytedeco.cuda.global.cudart.cudaGetErrorString;
import static org.bytedeco.cuda.global.cudart.cudaGetLastError;

import io.jccl.JcclException.Reason;
import io.jccl.internal.spi.Failure;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import org.bytedeco.javacpp.BytePointer;

/** The CUDA runtime's devices and status codes. */
public final class Cuda {
    private Cuda() {}

    /** The PCI bus IDs of the GPUs that this process sees, by ordinal. It makes no context on any of them. */
    public static List<String> busIds() {
        Libraries.loadRuntime();
        int[] count = new int[1];
        int status = cudaGetDeviceCount(count);
        if (status == cudaErrorInsufficientDriver) {
            throw Preset.onClassPath().driverTooOld();
        }
        if (status != cudaErrorNoDevice) {
            check(status, "cudaGetDeviceCount");
        }
        List<String> ids = new ArrayList<>();
        for (int ordinal = 0; ordinal < count[0]; ordinal++) {
            byte[] id = new byte[32];
            check(cudaDeviceGetPCIBusId(id, id.length, ordinal), "cudaDeviceGetPCIBusId");
            String text = new String(id, StandardCharsets.US_ASCII);
            ids.add(text.substring(0, text.indexOf('\0')));
        }
        return ids;
    }

    /** Reads a C string that a library owns. */
    public static String text(BytePointer string) {
        return string == null || string.isNull() ? "" : string.getString(StandardCharsets.UTF_8);
    }

    static void check(int status, String function) {
        if (status != 0) {
            // Left set, the error would surface in the program's own next check.
            cudaGetLastError();
            String text = function + " failed: " + text(cudaGetErrorString(status)) + " (CUDA error " + status + ")";
            throw Failure.of(status == cudaErrorMemoryAllocation ? Reason.OUT_OF_MEMORY : Reason.OTHER, text)
                    .toException();
        }
    }
}
