package io.jccl.internal.host;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.Communicator;
import io.jccl.Mailbox;
import io.jccl.Receipt;
import io.jccl.Work;
import io.jccl.testing.Job;
import io.jccl.testing.Rig;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class VirtualThreadsIT {
    @Test
    @Tag("peers")
    void aVirtualThreadThatWaitsGivesUpItsCarrier(@TempDir Path folder) {
        assertThat(onOneCarrier(OppositeOrders.class, folder)).isEqualTo("both barriers ended\n".repeat(2));
    }

    @Test
    @Tag("peers")
    void aVirtualThreadThatWaitsForAMessageGivesUpItsCarrier(@TempDir Path folder) {
        assertThat(onOneCarrier(ManyReceivers.class, folder)).isEqualTo("4950 bytes came\n".repeat(2));
    }

    private static String onOneCarrier(Class<?> main, Path folder) {
        String java = Job.jdks().get(Job.jdks().size() - 1) + "/bin/java";
        return Job.main(main, folder.toString())
                .java(java)
                .jvm("-Djdk.virtualThreadScheduler.parallelism=1", "-Djdk.virtualThreadScheduler.maxPoolSize=1")
                .env("JCCL_TIMEOUT", "10s")
                .run()
                .succeeded();
    }

    /** It needs the JDK 25 that {@code mpi-launch/test --peers} finds, and the tests are compiled for 17. */
    private static ExecutorService virtualThreads() throws ReflectiveOperationException {
        return (ExecutorService)
                Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
    }

    /** A hundred receivers on each rank have fallen asleep by the time that their senders are started. */
    static final class ManyReceivers {
        public static void main(String[] args) throws ReflectiveOperationException {
            ExecutorService virtual = virtualThreads();
            ThreadRanks.run(2, Path.of(args[0]), world -> {
                Mailbox mailbox = world.mailbox();
                List<Future<Long>> counts = IntStream.range(0, 100)
                        .mapToObj(tag -> virtual.submit(() -> {
                            Receipt receipt = mailbox.recvBytes(Mailbox.ANY, tag);
                            if (tag % 2 == 0) {
                                receipt.await();
                            } else {
                                Work.awaitAny(receipt);
                            }
                            return receipt.count();
                        }))
                        .toList();
                Rig.sleep(Duration.ofMillis(200));
                IntStream.range(0, counts.size())
                        .mapToObj(tag -> virtual.submit(() -> mailbox.sendBytes(new byte[tag], 1 - world.rank(), tag)
                                .await()))
                        .forEach(Rig::result);
                System.out.println(counts.stream().mapToLong(Rig::result).sum() + " bytes came");
            });
        }
    }

    /** Each rank's first barrier has fallen asleep by the time that the one which the other rank needs is started. */
    static final class OppositeOrders {
        public static void main(String[] args) throws ReflectiveOperationException {
            ExecutorService virtual = virtualThreads();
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
