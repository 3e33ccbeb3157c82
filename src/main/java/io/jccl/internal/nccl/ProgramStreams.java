package io.jccl.internal.nccl;

import io.jccl.Device;
import io.jccl.JcclException;
import io.jccl.internal.cuda.ContextSwitch;
import io.jccl.internal.cuda.Stream;
import io.jccl.internal.os.Backoff;
import io.jccl.internal.spi.GpuBackend;
import java.util.HashMap;
import java.util.Map;

/** Checks the streams that a program passes to a communicator. One thread uses it at a time. */
final class ProgramStreams {
    /**
     * A stream that can take calls now.
     *
     * @param gpuIsCurrent whether the caller has the GPU current, and so needs no switch of context
     */
    record Checked(Stream stream, boolean gpuIsCurrent) implements GpuBackend.ProgramStream {}

    /** When there are more, all are forgotten, which only costs time. */
    private static final int MAX_KNOWN = 256;

    private final Device device;
    private final ContextSwitch context;

    /** Those that have proved to be this GPU's, by handle. */
    private final Map<Long, Stream> known = new HashMap<>();

    ProgramStreams(Device device, ContextSwitch context) {
        this.device = device;
        this.context = context;
    }

    /** Refuses, as misuse, a stream that cannot take calls now. */
    Checked check(String method, long handle) {
        // A virtual thread may be on another carrier by the time that it launches.
        if (!Backoff.onVirtualThread() && context.isCurrent()) {
            return new Checked(checkOnGpu(method, handle), true);
        }
        context.enter();
        try {
            return new Checked(checkOnGpu(method, handle), false);
        } finally {
            context.leave();
        }
    }

    private Stream checkOnGpu(String method, long handle) {
        Stream seen = known.get(handle);
        Stream stream = seen != null ? seen : Stream.borrow(handle);
        try {
            if (stream.isCapturing()) {
                throw new IllegalStateException(
                        name(method, handle) + ", which is capturing a graph; JCCL's calls cannot be captured");
            }
            if (seen == null) {
                stream.requireOfCurrentGpu();
                if (known.size() == MAX_KNOWN) {
                    known.clear();
                }
                known.put(handle, stream);
            }
            return stream;
        } catch (JcclException e) {
            throw new IllegalArgumentException(
                    name(method, handle) + "; it must be a stream of " + device + ": " + e.getMessage(), e);
        }
    }

    private static String name(String method, long handle) {
        return method + ": cudaStream is 0x" + Long.toHexString(handle);
    }
}
