package io.jccl.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.bytedeco.cuda.cudart.CUstream_st;
import org.bytedeco.cuda.cudart.cudaHostFn_t;
import org.bytedeco.cuda.global.cudart;
import org.bytedeco.javacpp.Pointer;

/** What a test does as a CUDA program would, with its GPU current. A null stream is the default stream. */
public final class CudaCalls {
    private static final Map<Long, Runnable> TASKS = new ConcurrentHashMap<>();
    private static final AtomicLong LAST_TASK = new AtomicLong();

    /** JavaCPP has only a few callbacks of a type, so one serves every task. */
    private static final cudaHostFn_t RUN_TASK = new cudaHostFn_t() {
        @Override
        public void call(Pointer task) {
            TASKS.remove(task.address()).run();
        }
    };

    private CudaCalls() {}

    public static void succeeds(int status) {
        assertThat(status).as("CUDA status").isZero();
    }

    public static Pointer at(long where) {
        return new Pointer() {
            {
                address = where;
            }
        };
    }

    public static CUstream_st newStream(int flags) {
        CUstream_st stream = new CUstream_st();
        succeeds(cudart.cudaStreamCreateWithFlags(stream, flags));
        return stream;
    }

    /** Stands in for a kernel that keeps the stream busy. */
    public static void onStream(CUstream_st stream, Runnable task) {
        long number = LAST_TASK.incrementAndGet();
        TASKS.put(number, task);
        succeeds(cudart.cudaLaunchHostFunc(stream, RUN_TASK, at(number)));
    }

    /** Holds the stream back until the result is completed. After a minute it fails instead, and lets the stream go. */
    public static CompletableFuture<Boolean> gate(CUstream_st stream) {
        CompletableFuture<Boolean> gate = new CompletableFuture<Boolean>().orTimeout(1, TimeUnit.MINUTES);
        onStream(stream, () -> gate.exceptionally(timeout -> false).join());
        return gate;
    }

    /** Fails if something waited for the gate instead of going on to open it. */
    public static void open(CompletableFuture<Boolean> gate) {
        assertThat(gate.complete(true)).as("the gate was still shut").isTrue();
    }
}
