package io.jccl.testing;

import static org.assertj.core.api.Assertions.assertThat;

import org.bytedeco.cuda.global.cudart;
import org.bytedeco.javacpp.SizeTPointer;

/** Asks CUDA how much of a GPU's memory is taken. */
public final class GpuUse {
    private GpuUse() {}

    /** Leaves that GPU current on the calling thread. */
    public static long bytes(int ordinal) {
        try (SizeTPointer free = new SizeTPointer(1);
                SizeTPointer total = new SizeTPointer(1)) {
            assertThat(cudart.cudaSetDevice(ordinal)).isZero();
            assertThat(cudart.cudaMemGetInfo(free, total)).isZero();
            return total.get() - free.get();
        }
    }
}
