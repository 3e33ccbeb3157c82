package io.jccl.internal.host;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.Communicator;
import io.jccl.DataType;
import io.jccl.DeviceBuffer;
import io.jccl.Jccl;
import io.jccl.JcclException;
import io.jccl.ReduceOp;
import io.jccl.internal.os.Host;
import io.jccl.internal.os.Linux;
import io.jccl.testing.Job;
import io.jccl.testing.Overlapped;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Objects;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The host back end under the kernel's limits on a process's address space and mappings. */
@Overlapped
@Tag("slow")
class HostLimitsIT {
    private static final long MIB = 1 << 20;

    @TempDir
    Path folder;

    @Test
    void anyAddressSpaceLimitThatLeavesRoomWorksAndOneThatDoesNotIsNamed() {
        // A small JVM takes under 2 GB. An arena that was mapped whole would take 16 GiB of the rest.
        String output = small(UnderAddressLimit.class)
                .under("sh", "-ec", "ulimit -v 20000000; exec \"$@\"", "sh")
                .mpirun(2)
                .run()
                .succeeded();

        assertThat(output.lines().filter("sum 3"::equals)).as(output).hasSize(2);
        assertThat(output)
                .containsPattern("OUT_OF_MEMORY cannot allocate \\d+ bytes on the host: .* that ulimit -v allows");
    }

    @Test
    void ranksShareTheirMappingsAndTheLimitOnThoseIsNamed() throws IOException {
        Path limit = Files.writeString(folder.resolve("limit"), "65530");
        String output = small(ManySplits.class, folder.toString(), limit.toString())
                .under(
                        "unshare",
                        "--mount",
                        "sh",
                        "-ec",
                        "mount --bind " + limit + " /proc/sys/vm/max_map_count; exec \"$@\"",
                        "sh")
                .run()
                .succeeded();

        assertThat(output)
                .contains(
                        "11 mappings for 11 communicators of 4 ranks",
                        "OUT_OF_MEMORY cannot allocate " + (1L << 46) + " bytes");
        assertThat(output)
                .containsPattern(
                        "this process has \\d+ mappings, and vm.max_map_count is \\d+; close some communicators");
    }

    @Test
    void eightProcessesKeepThousandsOfSplits() {
        String output = small(LiveSplits.class)
                .mpirun(8)
                .limit(Duration.ofMinutes(10))
                .run()
                .succeeded();

        assertThat(output.lines().filter("8100 splits, sum 8"::equals))
                .as(output)
                .hasSize(8);
    }

    private static Job small(Class<?> main, String... arguments) {
        return Job.main(main, arguments)
                .jvm("-Xmx256m", "-XX:CompressedClassSpaceSize=64m")
                .env("MALLOC_ARENA_MAX", "2")
                .env("JCCL_BACKEND", "host");
    }

    private static void printRefusal(Communicator world, long bytes) {
        try {
            world.allocate(DataType.INT8, bytes).close();
        } catch (JcclException e) {
            System.out.println(e.reason() + " " + e.getMessage());
        }
    }

    /** Takes address space for itself, as a program's heap and libraries do, and leaves what two buffers need. */
    static final class UnderAddressLimit {
        private static final long BUFFER_BYTES = 100 * MIB;

        public static void main(String[] args) {
            Jccl.run(world -> {
                long spare = Host.addressSpaceLimitBytes() - Host.addressSpaceUsedBytes();
                assertThat(spare).isGreaterThan(15_000 * MIB);
                int file = Linux.createMemoryFile("ballast", spare);
                Linux.check(Linux.map(file, 0, spare - 3 * BUFFER_BYTES), "map the ballast");
                printRefusal(world, 4 * BUFFER_BYTES);
                int[] last = {world.rank() + 1};
                // Each is a little larger than the last, so it fits only once the last is unmapped on both ranks.
                for (long bytes = BUFFER_BYTES; bytes <= BUFFER_BYTES + 4 * MIB; bytes += 2 * MIB) {
                    try (DeviceBuffer buffer = world.allocate(DataType.INT32, bytes / Integer.BYTES)) {
                        buffer.slice(buffer.count() - 1, 1).copyFrom(new int[] {world.rank() + 1});
                        world.allReduce(buffer, ReduceOp.SUM);
                        buffer.slice(buffer.count() - 1, 1).copyTo(last);
                    }
                }
                System.out.println("sum " + last[0]);
            });
        }
    }

    /** Lowers what it reads as the limit to a little more than it has, and splits until that is refused. */
    static final class ManySplits {
        public static void main(String[] args) {
            ThreadRanks.run(4, Path.of(args[0]), world -> {
                for (int split = 0; split < 10; split++) {
                    world.split(0, 0);
                }
                if (world.isMain()) {
                    report(world, Path.of(args[1]));
                }
                try {
                    for (int split = 0; split < 1000; split++) {
                        world.split(0, 0);
                    }
                } catch (JcclException e) {
                    System.out.println(e.getMessage());
                }
            });
        }

        private static void report(Communicator world, Path limit) {
            try {
                long segments = Files.readAllLines(Path.of("/proc/self/maps")).stream()
                        .filter(line -> line.contains("jccl-segment"))
                        .count();
                System.out.println(segments + " mappings for 11 communicators of 4 ranks");
                Files.writeString(limit, String.valueOf(Host.mappingCount() + 600));
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
            printRefusal(world, 1L << 46);
        }
    }

    /** Each split lends a buffer, so that each needs the neighbours' arenas. */
    static final class LiveSplits {
        public static void main(String[] args) {
            Jccl.run(world -> {
                DeviceBuffer buffer = world.allocate(DataType.INT32, 8192);
                int[] sum = new int[1];
                int splits = 0;
                for (; splits < 8100; splits++) {
                    buffer.slice(0, 1).copyFrom(new int[] {1});
                    Objects.requireNonNull(world.split(0, 0)).allReduce(buffer, ReduceOp.SUM);
                }
                buffer.slice(0, 1).copyTo(sum);
                System.out.println(splits + " splits, sum " + sum[0]);
            });
        }
    }
}
