package io.jccl.manual;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.Communicator;
import io.jccl.DataType;
import io.jccl.DeviceBuffer;
import io.jccl.Jccl;
import io.jccl.testing.Job;
import io.jccl.testing.Overlapped;
import java.io.IOException;
import java.nio.file.Path;
import org.bytedeco.cuda.global.cudart;
import org.bytedeco.cuda.global.nccl;
import org.bytedeco.cuda.nccl.ncclComm;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The code in the manual's page on GPUs. */
@Overlapped
class GpuPageIT {
    private static final String PAGE = "docs/gpus.md";

    @Test
    void itsFirstLinesAreTheExamples() throws IOException {
        assertThat(Job.ROOT.resolve("examples/gpu/src/main/java/example/Pi.java"))
                .content()
                .containsIgnoringWhitespaces(Snippets.of(PAGE, "").get(0));
    }

    @Test
    void itsRawCommunicatorSumsAJcclBufferOnTheEmulator(@TempDir Path classes) throws IOException {
        Snippets.compile(PAGE, classes);
        String output = Job.main(RawSum.class)
                .addToClassPath(classes)
                .mpirun(2)
                .emulatedGpus(2)
                .env("JCCL_BACKEND", "nccl")
                .env("JCCL_EMULATOR_LEAKS", "fail")
                .run()
                .succeeded();
        assertThat(output.lines()).containsExactlyInAnyOrder("rank 0 has 30", "rank 1 has 30");
    }

    static final class RawSum {
        private RawSum() {}

        public static void main(String[] args) {
            Jccl.run(world -> {
                ncclComm comm = (ncclComm) Class.forName("RawNccl")
                        .getMethod("create", Communicator.class)
                        .invoke(null, world);
                int[] value = {10 * (world.rank() + 1)};
                DeviceBuffer buffer = world.allocate(DataType.INT32, 1);
                buffer.copyFrom(value);
                assertThat(nccl.ncclAllReduce(
                                buffer.pointer(), buffer.pointer(), 1, nccl.ncclInt32, nccl.ncclSum, comm, null))
                        .isZero();
                assertThat(cudart.cudaStreamSynchronize(null)).isZero();
                buffer.copyTo(value);
                assertThat(nccl.ncclCommDestroy(comm)).isZero();
                System.out.println("rank " + world.rank() + " has " + value[0]);
            });
        }
    }
}
