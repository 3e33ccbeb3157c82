package io.jccl.contract;

import static io.jccl.testing.Conditions.eventually;
import static io.jccl.testing.CudaCalls.at;
import static io.jccl.testing.CudaCalls.succeeds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.jccl.AsyncCollectives;
import io.jccl.Communicator;
import io.jccl.DataType;
import io.jccl.DeviceBuffer;
import io.jccl.Plan;
import io.jccl.ReduceOp;
import io.jccl.Work;
import io.jccl.testing.CudaCalls;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.bytedeco.cuda.cudart.CUgraph_st;
import org.bytedeco.cuda.cudart.CUstream_st;
import org.bytedeco.cuda.global.cudart;
import org.bytedeco.javacpp.Pointer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Calls on the program's own CUDA streams. */
@Tag(Contract.NCCL)
final class StreamsContract extends Contract {
    private static final int COUNT = 20_000;
    private static final long PER_THREAD_STREAM = 2;

    private CUstream_st stream = new CUstream_st();
    private final DeviceBuffer input = filled(COUNT, rank + 1);
    private final DeviceBuffer buffer = filled(COUNT, -1);
    private final DeviceBuffer output = filled(COUNT, -2);

    @BeforeEach
    void createStream() {
        succeeds(cudart.cudaSetDevice(world.device().ordinal()));
        succeeds(cudart.cudaStreamCreateWithFlags(stream, cudart.cudaStreamNonBlocking));
    }

    @AfterEach
    void destroyStream() {
        succeeds(cudart.cudaStreamSynchronize(stream));
        succeeds(cudart.cudaStreamDestroy(stream));
        List.of(input, buffer, output).forEach(DeviceBuffer::close);
    }

    @Test
    void aCallComesBetweenTheStreamsEarlierAndLaterWork() {
        onStream(() -> pause(20));
        Work work = copyReduceAndCopy();
        succeeds(cudart.cudaStreamSynchronize(stream));
        assertFilled(output, triangle());
        work.await();
    }

    @Test
    @Tag(UNCHECKED)
    void issuingDoesNotWaitForTheStream() {
        AtomicBoolean open = new AtomicBoolean();
        onStream(() -> eventually("the gate", open::get));
        Work work = copyReduceAndCopy();
        assertThat(work.isDone()).isFalse();
        assertFilled(output, -2);
        open.set(true);
        succeeds(cudart.cudaStreamSynchronize(stream));
        assertFilled(output, triangle());
        work.await();
    }

    @Test
    void callsKeepTheirOrderAcrossStreams() {
        int[] onHost = new int[COUNT];
        onStream(() -> pause(20));
        copyReduceAndCopy();
        world.async(0).allReduce(buffer, ReduceOp.SUM);
        world.async().allReduce(buffer, DeviceBuffer.wrap(onHost), ReduceOp.MAX);
        world.async().allReduce(DeviceBuffer.wrap(onHost), input, ReduceOp.SUM);
        calls().allReduce(input, ReduceOp.SUM);
        assertFilled(input, triangle() * size * size * size);
    }

    @Test
    void everyCallRunsOnAStream() {
        for (Collective kind : Collective.values()) {
            Trial.Ready trial = new Trial(world, kind, 1001).prepare();
            trial.start(calls());
            trial.verify();
        }
        calls().barrier().await();
    }

    @Test
    void aPlanRunsBetweenTheStreamsWorkEachTime() {
        try (Plan plan = world.plan(calls -> calls.allReduce(buffer, ReduceOp.SUM))) {
            for (int round = 1; round <= 2; round++) {
                fill(input, round * (rank + 1));
                onStream(() -> pause(20));
                copyOnStream(input, buffer);
                Work work = plan.start(stream.address());
                copyOnStream(buffer, output);
                succeeds(cudart.cudaStreamSynchronize(stream));
                assertFilled(output, round * triangle());
                work.await();
            }
        }
    }

    @Test
    void aPlanThatIsRefusedOnAStreamStillRunsWithoutOne() {
        int[] onHost = new int[COUNT];
        try (Plan plan = world.plan(calls -> calls.sendRecv(input, next, DeviceBuffer.wrap(onHost), previous))) {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> plan.start(stream.address()))
                    .withMessage(
                            "sendRecv: recv is on the host; it must be on %s for a call on the program's stream",
                            world.device());
            plan.start().await();
        }
        assertThat(onHost).containsOnly(previous + 1);
    }

    /** The first transfer with a peer connects on another thread, to which handle 2 means another stream. */
    @Test
    void thePerThreadStreamIsTheCallers() {
        CUstream_st created = stream;
        stream = new CUstream_st(at(PER_THREAD_STREAM));
        try (Communicator team = world.split(0, rank)) {
            onStream(() -> pause(100));
            copyOnStream(input, buffer);
            team.async(PER_THREAD_STREAM)
                    .group(group -> {
                        group.send(buffer, (rank + 1) % size);
                        group.recv(output, (rank + size - 1) % size);
                    })
                    .await();
            assertFilled(output, (rank + size - 1) % size + 1);
        } finally {
            stream = created;
        }
    }

    @Test
    @Tag(THOROUGH)
    void anotherGpusStreamIsRefused() {
        CUstream_st foreign = new CUstream_st();
        succeeds(cudart.cudaSetDevice((world.device().ordinal() + 1) % size));
        succeeds(cudart.cudaStreamCreate(foreign));
        succeeds(cudart.cudaSetDevice(world.device().ordinal()));
        assertThatIllegalArgumentException()
                .isThrownBy(() -> world.async(foreign.address()).barrier())
                .withMessageContaining("it must be a stream of " + world.device());
        succeeds(cudart.cudaStreamDestroy(foreign));
        assertUsable();
    }

    @Test
    void hostMemoryIsRefused() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> calls().allReduce(input, DeviceBuffer.wrap(new int[COUNT]), ReduceOp.SUM))
                .withMessage(
                        "allReduce: recv is on the host; it must be on %s for a call on the program's stream",
                        world.device());
        assertUsable();
    }

    @Test
    void aCapturingStreamIsRefused() {
        CUgraph_st graph = new CUgraph_st();
        succeeds(cudart.cudaStreamBeginCapture(stream, cudart.cudaStreamCaptureModeRelaxed));
        assertThatIllegalStateException()
                .isThrownBy(() -> calls().allReduce(input, ReduceOp.SUM))
                .withMessageContaining("is capturing a graph");
        succeeds(cudart.cudaStreamEndCapture(stream, graph));
        succeeds(cudart.cudaGraphDestroy(graph));
        calls().allReduce(input, ReduceOp.SUM).await();
        assertFilled(input, triangle());
    }

    @Test
    void aCaptureInGlobalModeAndJcclDoEachOtherNoHarm() {
        CUstream_st blocking = CudaCalls.newStream(cudart.cudaStreamDefault);
        Pointer exposed = buffer.pointer();
        for (CUstream_st capturing : List.of(stream, blocking)) {
            buffer.copyFrom(input);
            CUgraph_st graph = new CUgraph_st();
            succeeds(cudart.cudaStreamBeginCapture(capturing, cudart.cudaStreamCaptureModeGlobal));
            Work work = world.async().allReduce(buffer, ReduceOp.SUM);
            eventually("the worker thread to finish the call", work::isDone);
            world.allReduce(DeviceBuffer.wrap(exposed, DataType.INT32, COUNT, world.device()), ReduceOp.MAX);
            filled(COUNT, 0).close();
            world.split(0, rank).close();
            succeeds(cudart.cudaStreamEndCapture(capturing, graph));
            succeeds(cudart.cudaGraphDestroy(graph));
            assertFilled(buffer, triangle());
        }
        succeeds(cudart.cudaStreamDestroy(blocking));
        int[] mode = {cudart.cudaStreamCaptureModeGlobal};
        succeeds(cudart.cudaThreadExchangeStreamCaptureMode(mode));
        assertThat(mode).containsExactly(cudart.cudaStreamCaptureModeGlobal);
    }

    @Test
    void theCallersDeviceIsLeftAsItWas() {
        int[] devices = new int[1];
        succeeds(cudart.cudaGetDeviceCount(devices));
        int other = (world.device().ordinal() + 1) % devices[0];
        succeeds(cudart.cudaSetDevice(other));
        new Trial(world, Collective.ALL_REDUCE, COUNT)
                .in(Storage.ARRAY, Storage.ALLOCATED)
                .run();
        calls().barrier().await();
        succeeds(cudart.cudaGetDevice(devices));
        assertThat(devices).containsExactly(other);
        succeeds(cudart.cudaSetDevice(world.device().ordinal()));
    }

    private AsyncCollectives calls() {
        return world.async(stream.address());
    }

    private Work copyReduceAndCopy() {
        copyOnStream(input, buffer);
        Work work = calls().allReduce(buffer, ReduceOp.SUM);
        copyOnStream(buffer, output);
        return work;
    }

    private void copyOnStream(DeviceBuffer from, DeviceBuffer to) {
        succeeds(cudart.cudaMemcpyAsync(
                at(to.address()), at(from.address()), 4L * COUNT, cudart.cudaMemcpyDeviceToDevice, stream));
    }

    private void onStream(Runnable task) {
        CudaCalls.onStream(stream, task);
    }
}
