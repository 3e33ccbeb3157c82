package io.jccl.kit.probe;

import static io.jccl.kit.probe.Behavior.DOES_NOT_WAIT;
import static io.jccl.kit.probe.Behavior.SUCCEEDS;
import static io.jccl.kit.probe.Behavior.WAITS;
import static io.jccl.kit.probe.Behavior.returning;

import io.jccl.internal.cuda.Cuda;
import java.util.function.IntSupplier;
import org.bytedeco.cuda.cudart.CUctx_st;
import org.bytedeco.cuda.cudart.CUevent_st;
import org.bytedeco.cuda.cudart.CUgraph_st;
import org.bytedeco.cuda.cudart.CUstream_st;
import org.bytedeco.cuda.global.cudart;
import org.bytedeco.javacpp.BytePointer;
import org.bytedeco.javacpp.Pointer;

/** The rules on devices, streams, events, graph capture and memory. */
final class CudaProbes {
    private static final int BYTES = 4096;

    /** Too large for CUDA to take from a block that it already has. */
    private static final int LARGE_BYTES = 32 << 20;

    private CudaProbes() {}

    static void devices(Rank self) {
        // Unlike Rank.start, a bare Call leaves its thread with no device.
        Behavior outcome = new Call(() -> {
                    self.findings.compare("Devices: a new thread has a context", false, hasContext());
                    int[] device = {-1};
                    Gpu.check(cudart.cudaGetDevice(device));
                    self.findings.compare("Devices: a new thread's cudaGetDevice", 0, device[0]);
                    return cudart.cudaStreamCreate(new CUstream_st()) == 0 && hasContext() ? 0 : 1;
                })
                .outcome();
        self.findings.compare("Devices: making a stream gives the thread a context", true, outcome.equals(SUCCEEDS));
        self.expect(
                "Pools: cudaMallocAsync, on a GPU that says it has " + (Cuda.hasMemoryPools(0) ? "pools" : "none"),
                Cuda.hasMemoryPools(0) ? SUCCEEDS : returning(cudart.cudaErrorNotSupported),
                () -> cudart.cudaMallocAsync(new Pointer(), BYTES, null));
    }

    static void peerCopies(Rank self) {
        Pointer far = new Pointer();
        Gpu.check(cudart.cudaSetDevice(1));
        Gpu.check(cudart.cudaMallocAsync(far, BYTES, null));
        Gpu.check(cudart.cudaDeviceSynchronize());
        Gpu.check(cudart.cudaSetDevice(0));
        CUstream_st stream = Gpu.nonBlockingStream();
        Pointer near = new Pointer();
        Gpu.check(cudart.cudaMallocAsync(near, BYTES, stream));
        self.expect(
                "Pools: cudaMemcpyPeerAsync from another GPU's pool",
                SUCCEEDS,
                () -> Gpu.finish(cudart.cudaMemcpyPeerAsync(near, 0, far, 1, BYTES, stream), stream));
        self.expect(
                "Pools: cudaMemcpyAsync from another GPU's pool",
                returning(cudart.cudaErrorInvalidValue),
                () -> Gpu.finish(cudart.cudaMemcpyAsync(near, far, BYTES, cudart.cudaMemcpyDefault, stream), stream));
    }

    static void streams(Rank self) {
        CUstream_st legacy = new CUstream_st();
        CUstream_st blocking = Gpu.stream(cudart.cudaStreamDefault);
        CUstream_st free = Gpu.nonBlockingStream();
        Pointer memory = Gpu.allocate(BYTES);
        Pointer host = new BytePointer(BYTES);
        // The first fill may load a kernel, which can wait for other streams.
        Gpu.check(fill(memory, free));

        whileHeld(
                self, legacy, "Streams: a blocking stream, behind the legacy one", WAITS, () -> fill(memory, blocking));
        whileHeld(
                self, blocking, "Streams: the legacy stream, behind a blocking one", WAITS, () -> fill(memory, legacy));
        whileHeld(
                self,
                legacy,
                "Streams: a non-blocking stream, behind the legacy one",
                DOES_NOT_WAIT,
                () -> fill(memory, free));
        whileHeld(
                self,
                free,
                "Memory: an asynchronous copy to pageable memory, on a busy stream",
                WAITS,
                () -> cudart.cudaMemcpyAsync(host, memory, BYTES, cudart.cudaMemcpyDeviceToHost, free));
        whileHeld(
                self,
                free,
                "Memory: an asynchronous copy from pageable memory, on a busy stream",
                WAITS,
                () -> cudart.cudaMemcpyAsync(memory, host, BYTES, cudart.cudaMemcpyHostToDevice, free));

        float[] millis = new float[1];
        CUevent_st untimed = Gpu.recordedEvent(cudart.cudaEventDisableTiming, free);
        CUevent_st start = Gpu.recordedEvent(cudart.cudaEventDefault, free);
        Gpu.check(cudart.cudaStreamSynchronize(free));
        self.expect(
                "Event timing: an untimed event",
                returning(cudart.cudaErrorInvalidResourceHandle),
                () -> cudart.cudaEventElapsedTime(millis, untimed, start));
        Runnable release = Gate.hold(free);
        CUevent_st end = Gpu.recordedEvent(cudart.cudaEventDefault, free);
        self.expect(
                "Event timing: an event that is not reached",
                returning(cudart.cudaErrorNotReady),
                () -> cudart.cudaEventElapsedTime(millis, start, end));
        release.run();
    }

    static void graphCapture(Rank self) {
        CUstream_st other = Gpu.nonBlockingStream();
        CUevent_st event = Gpu.recordedEvent(cudart.cudaEventDisableTiming, other);
        Pointer memory = Gpu.allocate(BYTES);
        Gpu.check(fill(memory, other));
        Behavior refused = returning(cudart.cudaErrorStreamCaptureUnsupported);

        duringCapture(self, "another thread's cudaMalloc", refused, () -> cudart.cudaMalloc(new Pointer(), BYTES));
        duringCapture(self, "another thread's cudaStreamQuery", refused, () -> cudart.cudaStreamQuery(other));
        duringCapture(self, "another thread's cudaEventQuery", refused, () -> cudart.cudaEventQuery(event));
        duringCapture(self, "a relaxed thread's cudaStreamQuery", SUCCEEDS, () -> {
            Gpu.check(cudart.cudaThreadExchangeStreamCaptureMode(new int[] {cudart.cudaStreamCaptureModeRelaxed}));
            return cudart.cudaStreamQuery(other);
        });
        duringCapture(
                self,
                "using the legacy stream",
                returning(cudart.cudaErrorStreamCaptureImplicit),
                () -> cudart.cudaMemsetAsync(memory, 0, BYTES, null));
    }

    static void memory(Rank self) {
        Comm comm = Comm.connect(self);
        CUstream_st other = Gpu.nonBlockingStream();
        Pointer plain = Gpu.allocate(LARGE_BYTES);
        Pointer pinned = new Pointer();
        Pointer pooled = new Pointer();
        besideKernel(self, comm, "Memory: cudaMalloc", WAITS, () -> cudart.cudaMalloc(new Pointer(), LARGE_BYTES));
        besideKernel(self, comm, "Memory: cudaFree", WAITS, () -> cudart.cudaFree(plain));
        besideKernel(self, comm, "Memory: cudaHostAlloc", WAITS, () -> cudart.cudaHostAlloc(pinned, LARGE_BYTES, 0));
        besideKernel(self, comm, "Memory: cudaFreeHost", WAITS, () -> cudart.cudaFreeHost(pinned));
        besideKernel(
                self,
                comm,
                "Memory: cudaMallocAsync and its stream",
                DOES_NOT_WAIT,
                () -> Gpu.finish(cudart.cudaMallocAsync(pooled, LARGE_BYTES, other), other));
        besideKernel(
                self,
                comm,
                "Memory: cudaFreeAsync and its stream",
                DOES_NOT_WAIT,
                () -> Gpu.finish(cudart.cudaFreeAsync(pooled, other), other));
    }

    static void oneQueue(Rank self) {
        Comm comm = Comm.connect(self);
        CUstream_st other = Gpu.nonBlockingStream();
        Pointer memory = Gpu.allocate(BYTES);
        Gpu.check(fill(memory, other));
        besideKernel(
                self,
                comm,
                "Streams: with CUDA_DEVICE_MAX_CONNECTIONS=1, another stream's work",
                WAITS,
                () -> fill(memory, other));
    }

    private static boolean hasContext() {
        CUctx_st context = new CUctx_st();
        Gpu.check(cudart.cuCtxGetCurrent(context));
        return !context.isNull();
    }

    private static int fill(Pointer memory, CUstream_st stream) {
        return Gpu.finish(cudart.cudaMemsetAsync(memory, 0, BYTES, stream), stream);
    }

    private static void whileHeld(Rank self, CUstream_st held, String subject, Behavior emulated, IntSupplier calls) {
        Runnable release = Gate.hold(held);
        self.findings.compare(subject, emulated, self.start(calls).waitFor(release));
    }

    /** Makes the calls while this thread captures a blocking stream in global mode. */
    private static void duringCapture(Rank self, String subject, Behavior emulated, IntSupplier calls) {
        CUstream_st stream = Gpu.stream(cudart.cudaStreamDefault);
        Gpu.check(cudart.cudaStreamBeginCapture(stream, cudart.cudaStreamCaptureModeGlobal));
        self.expect("Graph capture: " + subject, emulated, calls);
        boolean spoilt = cudart.cudaStreamEndCapture(stream, new CUgraph_st()) != 0;
        self.findings.compare("Graph capture: " + subject + " spoils the capture", !emulated.equals(SUCCEEDS), spoilt);
    }

    /** Rank 0 makes the calls while its GPU runs a real kernel: a receive whose message comes late. */
    private static void besideKernel(Rank self, Comm comm, String subject, Behavior emulated, IntSupplier calls) {
        if (self.observes()) {
            Gpu.check(comm.recv(1));
        }
        self.expectWithLatePeer(subject + ", while a kernel runs", emulated, calls, () -> comm.send(1));
        Gpu.check(comm.finish(0));
    }
}
