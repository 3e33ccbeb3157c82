package io.jccl.startup;

import static io.jccl.BackendKind.NCCL;
import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.Communicator;
import io.jccl.DataType;
import io.jccl.DeviceBuffer;
import io.jccl.Jccl;
import io.jccl.JcclException;
import io.jccl.ReduceOp;
import io.jccl.Work;
import io.jccl.testing.CudaCalls;
import io.jccl.testing.Job;
import java.io.IOException;
import java.nio.LongBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import org.bytedeco.cuda.cudart.CUstream_st;
import org.bytedeco.cuda.global.cudart;
import org.bytedeco.javacpp.Pointer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Machines that are short of something: heap, {@code /dev/shm}, a warm cache, a home that can be written. */
class ScarcityIT {
    private static final int BUFFER_BYTES = 256 << 20;

    @TempDir
    Path folder;

    /** JavaCPP's cache links to an installed CUDA toolkit, and JUnit warns of each such link that it must remove. */
    @AfterEach
    void removeLinks() {
        Job.command("find", folder.toString(), "-type", "l", "-delete").run().succeeded();
    }

    @Test
    void buffersMayExceedDevShmAndTooMuchIsAClearError() {
        // Both ranks are on one host, for the sake of its 64 MB /dev/shm.
        String output = Job.main(Oversized.class)
                .twoHosts("aa")
                .env("JCCL_BACKEND", "host")
                .run()
                .succeeded();

        assertThat(Jobs.find("wrong elements: (\\d+)", output)).containsExactly("0", "0");
        assertThat(Jobs.find("refused: (.*)", output)).hasSize(2).allSatisfy(message -> assertThat(message)
                .containsPattern("cannot allocate " + Oversized.TOO_MUCH + " bytes.* only \\d+ bytes"));
    }

    @Tag("slow")
    @Test
    void aSmallHeapLimitsNeitherEmulatedGpuBuffersNorCalls() {
        String output = Job.main(SmallHeap.class)
                // A call is two hand-offs between threads of the emulator, which are far quicker on one core.
                .under("taskset", "--cpu-list", "0")
                .jvm("-Xmx32m")
                .emulatedGpus(1)
                .env("JCCL_BACKEND", "nccl")
                .env("JCCL_EMULATOR_DELAY_US", "0")
                .run()
                .succeeded();

        assertThat(output).isEqualTo("the guard is tripped: true\nlast value 7\n");
    }

    @Test
    void aPipelineThatAlwaysHasACallInFlightNeverFillsAnEmulatedGpu() {
        String output = Job.main(Pipeline.class)
                .mpirun(2)
                .emulatedGpus(2)
                .env("JCCL_BACKEND", "nccl")
                .env("JCCL_EMULATOR_MEMORY", "40000000")
                .env("JCCL_EMULATOR_LEAKS", "fail")
                .run()
                .succeeded();

        assertThat(output).isEqualTo("200 right sums\n".repeat(2));
    }

    @Test
    void aRefusedDestroyDoesNotStopFrees() {
        Job job = Join.with(NCCL)
                .emulatedGpus(1)
                .env("JCCL_EMULATOR_FAULTS", "ncclCommDestroy:3")
                .env("JCCL_EMULATOR_LOG", "1");
        assertThat(job.run().succeeded()).containsSubsequence("could not release its NCCL communicator", "cudaFree");
    }

    @Test
    void ranksStartTogetherOnAnEmptyJavaCppCache() {
        assertAllJoin(fourRanks(folder));
        assertThat(folder).isDirectoryRecursivelyContaining("glob:**/.javacpp/cache/**/libjninccl.so");
    }

    @Tag("slow")
    @RepeatedTest(10)
    void ranksStartTogetherOnAnEmptyJavaCppCacheEveryTime() {
        ranksStartTogetherOnAnEmptyJavaCppCache();
    }

    @Test
    void ranksStartTogetherWithAReadOnlyHome() throws IOException {
        Path home = Files.createDirectory(folder.resolve("home"));
        // Permissions would not stop root.
        assertAllJoin(Jobs.isolated("--mount", "mount -t tmpfs -o ro tmpfs " + home, fourRanks(home)));
        assertThat(folder).isDirectoryRecursivelyContaining("glob:**/libjninccl.so");
    }

    private Job fourRanks(Path home) {
        return Join.with(NCCL)
                .jvm("-Duser.home=" + home, "-Djava.io.tmpdir=" + folder)
                .mpirun(4)
                .emulatedGpus(4);
    }

    private static void assertAllJoin(Job job) {
        String output = job.run().succeeded();
        assertThat(Join.joined(output)).as(output).hasSize(4).allMatch(line -> line.endsWith("sum 10"));
    }

    static final class Oversized {
        static final long TOO_MUCH = 1L << 46;

        public static void main(String[] args) {
            Jccl.run(world -> {
                try {
                    world.allocate(DataType.INT8, TOO_MUCH).close();
                } catch (JcclException e) {
                    System.out.println("refused: " + e.getMessage());
                }
                DeviceBuffer buffer = world.allocate(DataType.INT64, BUFFER_BYTES / Long.BYTES);
                LongBuffer values = buffer.asByteBuffer().asLongBuffer();
                for (int i = 0; i < values.limit(); i++) {
                    values.put(i, (long) i + world.rank());
                }
                world.allReduce(buffer, ReduceOp.SUM);
                int wrong = 0;
                for (int i = 0; i < values.limit(); i++) {
                    wrong += values.get(i) == 2L * i + 1 ? 0 : 1;
                }
                System.out.println("wrong elements: " + wrong);
            });
        }
    }

    /** Two calls deep, with new buffers of 1 to 4 MB at each step. A gate keeps the later call in flight. */
    static final class Pipeline {
        private record Step(DeviceBuffer buffer, CompletableFuture<Boolean> gate, Work work) {}

        public static void main(String[] args) {
            Jccl.run(world -> {
                CudaCalls.succeeds(cudart.cudaSetDevice(world.device().ordinal()));
                CUstream_st stream = CudaCalls.newStream(cudart.cudaStreamNonBlocking);
                Random sizes = new Random(1);
                Queue<Step> steps = new ArrayDeque<>();
                int right = 0;
                for (int step = 0; step < 200 || !steps.isEmpty(); step++) {
                    if (step < 200) {
                        DeviceBuffer buffer = world.allocate(DataType.INT32, sizes.nextInt(250_000, 1_000_000));
                        buffer.slice(0, 1).copyFrom(new int[] {1});
                        CompletableFuture<Boolean> gate = CudaCalls.gate(stream);
                        Work work = world.async(stream.address()).allReduce(buffer.slice(0, 2), ReduceOp.SUM);
                        steps.add(new Step(buffer, gate, work));
                    }
                    if (step > 0) {
                        right += finish(steps.remove()) ? 1 : 0;
                    }
                }
                System.out.println(right + " right sums");
                CudaCalls.succeeds(cudart.cudaStreamDestroy(stream));
            });
        }

        /** The second element shows that reused memory was zeroed, and then spoils it for the next user. */
        private static boolean finish(Step step) {
            CudaCalls.open(step.gate());
            step.work().await();
            try (DeviceBuffer buffer = step.buffer()) {
                int[] sums = new int[2];
                buffer.slice(0, 2).copyTo(sums);
                buffer.slice(1, 1).copyFrom(new int[] {7});
                return sums[0] == 2 && sums[1] == 0;
            }
        }
    }

    /** JavaCPP refuses any allocation once the process is four times its heap, so JCCL must make none through it. */
    static final class SmallHeap {
        public static void main(String[] args) {
            Jccl.run(first -> {
                first.allocate(DataType.INT8, BUFFER_BYTES).copyFrom(first.allocate(DataType.INT8, BUFFER_BYTES));
                System.out.println("the guard is tripped: " + (Pointer.physicalBytes() > Pointer.maxPhysicalBytes()));
                // Start-up, splitting, staging and asynchronous calls must all work in that state.
                try (Communicator second = Jccl.init();
                        Communicator part = second.splitLocal()) {
                    int[] value = {7};
                    DeviceBuffer buffer = part.allocate(DataType.INT32, 1);
                    part.async()
                            .allReduce(DeviceBuffer.wrap(value), buffer, ReduceOp.SUM)
                            .await();
                    for (int call = 0; call < 1_000_000; call++) {
                        part.allReduce(buffer, ReduceOp.SUM);
                    }
                    value[0] = 0;
                    buffer.copyTo(value);
                    System.out.println("last value " + value[0]);
                }
            });
        }
    }
}
