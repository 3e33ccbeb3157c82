package io.jccl.contract;

import static io.jccl.testing.CudaCalls.at;
import static io.jccl.testing.CudaCalls.succeeds;
import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.DataType;
import io.jccl.Device;
import io.jccl.DeviceBuffer;
import io.jccl.Plan;
import io.jccl.ReduceOp;
import io.jccl.Work;
import io.jccl.testing.CudaCalls;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.bytedeco.cuda.cudart.CUstream_st;
import org.bytedeco.cuda.global.cudart;
import org.bytedeco.javacpp.Pointer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Calls and copies that name no stream come after what the default stream holds, as {@code cudaMemcpy} does. */
@Tag(Contract.NCCL)
final class DefaultStreamContract extends Contract {
    private static final int COUNT = 100;

    /** What a memset of 1 leaves in an int. */
    private static final int ONES = 0x01010101;

    private final DeviceBuffer buffer = filled(COUNT, -1);
    private final DeviceBuffer other = filled(COUNT, -2);

    @BeforeEach
    void selectGpu() {
        succeeds(cudart.cudaSetDevice(world.device().ordinal()));
    }

    @AfterEach
    void closeBuffers() {
        succeeds(cudart.cudaStreamSynchronize(null));
        List.of(buffer, other).forEach(DeviceBuffer::close);
    }

    @Test
    void everyWayToReadWaitsForASlowMemset() {
        int[] onHost = new int[COUNT];
        List<Consumer<DeviceBuffer>> reads = List.of(
                input -> world.allReduce(input, other, ReduceOp.MAX),
                input -> world.async().allReduce(input, other, ReduceOp.MAX).await(),
                input -> world.sendRecv(input, next, other, previous),
                input -> world.async().group(group -> {
                    group.barrier();
                    group.allReduce(input, other, ReduceOp.MAX);
                }),
                input -> {
                    world.async()
                            .allReduce(input, DeviceBuffer.wrap(onHost), ReduceOp.MAX)
                            .await();
                    other.copyFrom(onHost);
                },
                other::copyFrom,
                input -> other.copyFrom(ints(input)));
        for (Consumer<DeviceBuffer> read : reads) {
            buffer.copyFrom(new int[COUNT]);
            fillSlowly(buffer.pointer());
            read.accept(buffer);
            assertFilled(other, ONES);
        }
    }

    @Test
    void aPlanWaitsForMemoryWhoseAddressWasTakenAfterItWasMade() {
        try (Plan plan = world.plan(calls -> calls.allReduce(buffer, other, ReduceOp.MAX))) {
            plan.run();
            for (Runnable run : List.<Runnable>of(plan::start, plan::run)) {
                fill(buffer, 0);
                fillSlowly(buffer.pointer());
                run.run();
                assertFilled(other, ONES);
            }
        }
    }

    @Test
    void aWriteIsNotOvertakenByAnEarlierMemset() {
        fillSlowly(at(buffer.slice(0, COUNT).address()));
        buffer.copyFrom(other);
        succeeds(cudart.cudaStreamSynchronize(null));
        assertFilled(buffer, -2);
    }

    /** The emulator ends the process if the memset finds its memory freed. */
    @Test
    void aClosedBufferOutlivesTheDefaultStreamsWorkOnIt() {
        CompletableFuture<Boolean> gate = CudaCalls.gate(null);
        succeeds(cudart.cudaMemset(buffer.pointer(), 1, 4L * COUNT));
        buffer.close();
        try (DeviceBuffer next = world.allocate(DataType.INT32, COUNT)) {
            CudaCalls.open(gate);
            succeeds(cudart.cudaStreamSynchronize(null));
            assertFilled(next, 0);
        }
    }

    @Test
    void wrappedMemoryWaitsWhetherItIsOnTheGpuOrPinned() {
        Pointer onGpu = new Pointer();
        Pointer pinned = new Pointer();
        succeeds(cudart.cudaMalloc(onGpu, 4L * COUNT));
        succeeds(cudart.cudaMallocHost(pinned, 4L * COUNT));

        fillSlowly(onGpu);
        world.allReduce(DeviceBuffer.wrap(onGpu, DataType.INT32, COUNT, world.device()), buffer, ReduceOp.MAX);
        assertFilled(buffer, ONES);
        fillSlowly(pinned);
        world.allReduce(DeviceBuffer.wrap(pinned, DataType.INT32, COUNT, Device.HOST), other, ReduceOp.MAX);
        assertFilled(other, ONES);

        succeeds(cudart.cudaFree(onGpu));
        succeeds(cudart.cudaFreeHost(pinned));
    }

    @Test
    void memoryThatTheProgramCannotReachAndCallsOnAStreamDoNotWait() {
        CUstream_st stream = CudaCalls.newStream(cudart.cudaStreamNonBlocking);
        assertThat(other.address()).isNotZero();
        CompletableFuture<Boolean> gate = CudaCalls.gate(null);

        world.allReduce(buffer, ReduceOp.SUM);
        world.async().allReduce(buffer, ReduceOp.MIN).await();
        assertFilled(buffer, -size);
        assertUsable();
        world.async(stream.address()).allReduce(other, ReduceOp.SUM).await();

        CudaCalls.open(gate);
        assertFilled(other, -2 * size);
        succeeds(cudart.cudaStreamDestroy(stream));
    }

    /** The host buffer makes the call wait its turn in JCCL's queue, and not on the GPU. */
    @Test
    void aQueuedCallDoesNotWaitForWhatTheDefaultStreamGetsLater() {
        Pointer memory = buffer.pointer();
        CompletableFuture<Boolean> first = CudaCalls.gate(null);
        succeeds(cudart.cudaMemset(memory, 1, 4L * COUNT));
        int[] onHost = new int[COUNT];
        world.async().allReduce(buffer, DeviceBuffer.wrap(onHost), ReduceOp.MAX);
        Work queued = world.async().allReduce(buffer, other, ReduceOp.MAX);
        CompletableFuture<Boolean> later = CudaCalls.gate(null);

        CudaCalls.open(first);
        queued.await();

        CudaCalls.open(later);
        assertThat(onHost).containsOnly(ONES);
        assertFilled(other, ONES);
    }

    private static void fillSlowly(Pointer memory) {
        CudaCalls.onStream(null, () -> pause(20));
        succeeds(cudart.cudaMemset(memory, 1, 4L * COUNT));
    }
}
