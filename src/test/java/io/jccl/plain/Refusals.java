package io.jccl.plain;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.jccl.BackendKind;
import io.jccl.DataType;
import io.jccl.Jccl;
import io.jccl.JcclException;
import io.jccl.Options;
import io.jccl.internal.bootstrap.GangJob;
import java.nio.file.Path;
import java.util.List;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/** Checks what cannot run on Windows. A launcher's variables make it rank 0 of 2. Its argument is an empty folder. */
final class Refusals {
    private static final String REMEDY =
            " needs Linux; on Windows 11, run the ranks as threads of one JVM, with Jccl.runThreads";

    private Refusals() {}

    public static void main(String[] args) {
        assertThat(Jccl.class.getResource("/META-INF/jccl/libjccl-x86_64.so")).isNull();
        assertThat(Jccl.class.getResource("/META-INF/jccl/libjccl-aarch64.so")).isNull();
        Options options = Options.defaults();
        String file = Path.of(args[0], "store").toUri().toString();
        refused("a job of 2 processes", REMEDY, Jccl::init);
        refused(
                "a job of 3 processes",
                REMEDY,
                () -> Jccl.init(options.withRank(1, 3).withInitMethod(file)));
        refused("a job that meets through MPI", REMEDY, () -> Jccl.init(options.withInitMethod("mpi://")));
        refused("spawn: a job of 4 processes", REMEDY, () -> Jccl.spawn(4, Refusals.class));
        refused("a job of 2 tasks (a stage)", REMEDY, () -> GangJob.join(new TwoTasks()));
        refused(
                "the NCCL back end cannot run",
                "the system is Windows 11, and NCCL needs Linux",
                () -> Jccl.runThreads(options.withBackend(BackendKind.NCCL), 2, world -> {}));
        refused(
                "cannot allocate 2147483648 bytes",
                "on Windows 11 a buffer must hold under 2 GiB",
                () -> Jccl.runThreads(1, world -> world.allocate(DataType.INT8, 1L << 31)));
        refused(
                "cannot allocate 1073741824 bytes",
                "raise -XX:MaxDirectMemorySize",
                () -> Jccl.runThreads(1, world -> world.allocate(DataType.INT8, 1L << 30)));
    }

    private static void refused(String what, String why, ThrowingCallable call) {
        assertThatExceptionOfType(JcclException.class).isThrownBy(call).withMessageContainingAll(what, why);
    }

    private static final class TwoTasks implements GangJob.Gang {
        @Override
        public String description() {
            return "a stage";
        }

        @Override
        public int rank() {
            return 0;
        }

        @Override
        public List<String> hosts() {
            return List.of("localhost", "localhost");
        }

        @Override
        public int device() {
            return -1;
        }

        @Override
        public String broadcast(String text) {
            throw new AssertionError("the tasks began to meet");
        }
    }
}
