package io.jccl.contract;

import static io.jccl.testing.CudaCalls.succeeds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.jccl.DataType;
import io.jccl.Device;
import io.jccl.DeviceBuffer;
import io.jccl.ReduceOp;
import org.bytedeco.cuda.global.cudart;
import org.bytedeco.javacpp.IntPointer;
import org.bytedeco.javacpp.Pointer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Which of a CUDA program's pointers can be wrapped as GPU memory. */
@Tag(Contract.NCCL)
final class GpuPointersContract extends Contract {
    private final int ordinal = world.device().ordinal();

    @Test
    void managedAndPinnedMemoryPass() {
        Pointer managed = new Pointer();
        Pointer pinned = new Pointer();
        succeeds(cudart.cudaSetDevice(ordinal));
        succeeds(cudart.cudaMallocManaged(managed, 4, cudart.cudaMemAttachGlobal));
        succeeds(cudart.cudaMallocHost(pinned, 4));
        new IntPointer(managed).put(rank + 1);

        world.allReduce(wrap(managed, 1), wrap(pinned, 1), ReduceOp.SUM);

        assertThat(new IntPointer(pinned).get()).isEqualTo(triangle());
        succeeds(cudart.cudaFree(managed));
        succeeds(cudart.cudaFreeHost(pinned));
    }

    @Test
    void pageableMemoryAndACountPastTheEndAreRefused() {
        try (IntPointer pageable = new IntPointer(4L);
                DeviceBuffer four = filled(4, 0)) {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> wrap(pageable, 4))
                    .withMessageContaining("is not on " + world.device() + ": it is pageable host memory");
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> DeviceBuffer.wrap(four.address(), DataType.INT32, 5, world.device()))
                    .withMessageContaining("holds fewer than 20 bytes");
        }
    }

    @Test
    @Tag(THOROUGH)
    void anotherGpusMemoryIsRefused() {
        int forgotten = (ordinal + 1) % size;
        Pointer memory = new Pointer();
        succeeds(cudart.cudaSetDevice(forgotten));
        succeeds(cudart.cudaMalloc(memory, 4));

        assertThatIllegalArgumentException()
                .isThrownBy(() -> wrap(memory, 1))
                .withMessageEndingWith(
                        "is on cuda:%d, not cuda:%d; call cudaSetDevice(%d) on the thread that allocates it",
                        forgotten, ordinal, ordinal);
        assertThatIllegalArgumentException()
                .isThrownBy(
                        () -> world.broadcast(DeviceBuffer.wrap(memory, DataType.INT32, 1, Device.cuda(forgotten)), 0))
                .withMessageContaining("broadcast: buffer is on cuda:%d; it must be on %s", forgotten, world.device());

        succeeds(cudart.cudaFree(memory));
        succeeds(cudart.cudaSetDevice(ordinal));
        assertUsable();
    }

    private DeviceBuffer wrap(Pointer memory, int count) {
        return DeviceBuffer.wrap(memory, DataType.INT32, count, world.device());
    }
}
