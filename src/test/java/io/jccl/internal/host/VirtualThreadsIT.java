package io.jccl.internal.host;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.Communicator;
import io.jccl.testing.Job;
import io.jccl.testing.Rig;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class VirtualThreadsIT {
    @Test
    @Tag("peers")
    void aVirtualThreadThatWaitsGivesUpItsCarrier(@TempDir Path folder) {
        String java = Job.jdks().get(Job.jdks().size() - 1) + "/bin/java";
        String output = Job.main(OppositeOrders.class, folder.toString())
                .java(java)
                .jvm("-Djdk.virtualThreadScheduler.parallelism=1", "-Djdk.virtualThreadScheduler.maxPoolSize=1")
                .env("JCCL_TIMEOUT", "10s")
                .run()
                .succeeded();

        assertThat(output).isEqualTo("both barriers ended\n".repeat(2));
    }

    /** Each rank's first barrier has fallen asleep by the time that the one which the other rank needs is started. */
    static final class OppositeOrders {
        public static void main(String[] args) throws ReflectiveOperationException {
            // It needs the JDK 25 that mpi-launch/test --peers finds, and the tests are compiled for 17.
            ExecutorService virtual = (ExecutorService)
                    Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
            ThreadRanks.run(2, Path.of(args[0]), world -> {
                List<Communicator> splits = List.of(world.splitLocal(), world.splitLocal());
                Future<?> first = virtual.submit(splits.get(world.rank())::barrier);
                Rig.sleep(Duration.ofMillis(200));
                Rig.result(virtual.submit(splits.get(1 - world.rank())::barrier));
                Rig.result(first);
                System.out.println("both barriers ended");
            });
        }
    }
}
