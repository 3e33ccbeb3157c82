package io.jccl.startup;

import static io.jccl.BackendKind.NCCL;
import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.BackendKind;
import io.jccl.Communicator;
import io.jccl.DataType;
import io.jccl.DeviceBuffer;
import io.jccl.Jccl;
import io.jccl.JcclException;
import io.jccl.Options;
import io.jccl.ReduceOp;
import io.jccl.testing.Job;
import java.io.IOException;
import java.nio.LongBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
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

    @Test
    void aSmallHeapLimitsNeitherEmulatedGpuBuffersNorCalls() {
        String output = Job.main(SmallHeap.class)
                .jvm("-Xmx32m")
                .emulatedGpus(1)
                .env("JCCL_BACKEND", "nccl")
                .env("JCCL_EMULATOR_DELAY_US", "0")
                .run()
                .succeeded();

        assertThat(output).isEqualTo("the guard is tripped: true\nlast value 7\n");
    }

    @Test
    void aFullEmulatedGpuReusesBuffersThatItCannotYetFree() {
        String output = Jobs.brief(FullGpu.class)
                .mpirun(2)
                .emulatedGpus(2)
                .env("JCCL_BACKEND", "nccl")
                .env("JCCL_EMULATOR_MEMORY", String.valueOf(FullGpu.BYTES * 7 / 2))
                .env("JCCL_EMULATOR_LEAKS", "fail")
                .run()
                .succeeded();

        assertThat(output)
                .contains("20 fresh buffers")
                .contains(3 * FullGpu.BYTES + " bytes of closed buffers will be freed once no call is in flight");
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

    /** Rank 0 allocates and closes while its barrier waits for rank 1, which is when freeing would wait too. */
    static final class FullGpu {
        static final int BYTES = 4 << 20;

        public static void main(String[] args) {
            Jccl.run(world -> {
                try (Communicator aside = Jccl.init(Options.defaults().withBackend(BackendKind.HOST))) {
                    if (world.isMain()) {
                        world.async().barrier();
                        churn(world);
                    }
                    aside.barrier();
                    if (!world.isMain()) {
                        world.barrier();
                    }
                }
            });
        }

        private static void churn(Communicator world) {
            int fresh = 0;
            for (int round = 0; round < 20; round++) {
                try (DeviceBuffer buffer = world.allocate(DataType.INT8, BYTES)) {
                    byte[] last = new byte[1];
                    buffer.slice(BYTES - 1, 1).copyTo(last);
                    fresh += last[0] == 0 ? 1 : 0;
                    buffer.slice(BYTES - 1, 1).copyFrom(new byte[] {1});
                }
            }
            System.out.println(fresh + " fresh buffers");
            try {
                world.allocate(DataType.INT8, 2 * BYTES).close();
            } catch (JcclException e) {
                System.out.println(e.getMessage());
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
