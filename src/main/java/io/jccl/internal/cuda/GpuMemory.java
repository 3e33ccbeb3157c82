package io.jccl.internal.cuda;

import static org.bytedeco.cuda.global.cudart.cudaMemoryTypeDevice;
import static org.bytedeco.cuda.global.cudart.cudaMemoryTypeUnregistered;
import static org.bytedeco.cuda.global.cudart.cudaPointerGetAttributes;

import io.jccl.Device;
import io.jccl.internal.os.Memory;
import io.jccl.internal.os.Region;
import io.jccl.internal.spi.Deadline;
import java.nio.ByteBuffer;
import java.util.function.Consumer;
import org.bytedeco.cuda.cudart.cudaPointerAttributes;

/** What a buffer does with GPU memory outside any communicator: checking where it is, and copying it. */
public final class GpuMemory {
    /** More than any version's {@code cudaPointerAttributes}, which begins with the memory's type and its device. */
    private static final int ATTRIBUTES_BYTES = 256;

    private GpuMemory() {}

    /**
     * Refuses memory that the GPU's kernels cannot use. Without CUDA there is nobody to ask, and no call or copy will take
     * the buffer either.
     */
    public static void requireOn(Device device, Region region) {
        if (region.bytes() == 0 || !Gpu.isAvailable()) {
            return;
        }
        Gpu.of(device.ordinal()).newContextSwitch().run(() -> {
            String memory = "wrap: the memory at 0x" + Long.toHexString(region.address());
            String problem = describeMisplaced(region.address(), device);
            if (!problem.isEmpty()) {
                throw new IllegalArgumentException(memory + problem);
            }
            if (!describeMisplaced(region.address() + region.bytes() - 1, device)
                    .isEmpty()) {
                throw new IllegalArgumentException(
                        memory + " holds fewer than " + region.bytes() + " bytes; check the count and the type");
            }
        });
    }

    /**
     * Copies between two regions, of which one or both are on a GPU, and waits for the end.
     *
     * @param exposed whether the program can reach either, so that the copy must follow the default stream's work
     */
    public static void copy(String method, Region from, Device source, Region to, Device target, boolean exposed) {
        if (exposed && from.onGpu() && to.onGpu() && !source.equals(target)) {
            using(source, resources -> resources.awaitDefaultStream(resources.newDeadline(method)));
        }
        using(to.onGpu() ? target : source, resources -> {
            Deadline deadline = resources.newDeadline(method);
            if (exposed) {
                resources.awaitDefaultStream(deadline);
            }
            if (!from.onGpu()) {
                resources.copier().upload(from, to.address(), deadline);
            } else if (!to.onGpu()) {
                resources.copier().download(from.address(), to, deadline);
            } else {
                resources.copier().copy(from.address(), to.address(), from.bytes(), deadline);
            }
        });
    }

    private static void using(Device device, Consumer<GpuResources> use) {
        GpuResources resources = GpuResources.retain(Gpu.of(device.ordinal()));
        try {
            use.accept(resources);
        } finally {
            GpuResources.release();
        }
    }

    /** What is wrong with an address, and the remedy; or "". Pinned and managed memory serve every GPU. */
    private static String describeMisplaced(long address, Device device) {
        long attributes = Memory.allocate(ATTRIBUTES_BYTES);
        try {
            Cuda.check(
                    cudaPointerGetAttributes(
                            new cudaPointerAttributes(new Address().at(attributes)), new Address().at(address)),
                    "cudaPointerGetAttributes");
            ByteBuffer fields = Memory.view(attributes, ATTRIBUTES_BYTES);
            int type = fields.getInt();
            int owner = fields.getInt();
            if (type == cudaMemoryTypeUnregistered) {
                return " is not on " + device + ": it is pageable host memory, or has been freed. Wrap host memory as"
                        + " Device.HOST";
            }
            return type == cudaMemoryTypeDevice && owner != device.ordinal()
                    ? " is on cuda:" + owner + ", not " + device + "; call cudaSetDevice(" + device.ordinal()
                            + ") on the thread that allocates it"
                    : "";
        } finally {
            Memory.free(attributes);
        }
    }
}
