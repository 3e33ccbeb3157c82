package io.jccl.contract;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.BackendKind;
import io.jccl.Communicator;
import io.jccl.DataType;
import io.jccl.DeviceBuffer;
import io.jccl.Jccl;
import io.jccl.Options;
import io.jccl.ReduceOp;
import io.jccl.testing.Job;
import io.jccl.testing.Overlapped;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** NCCL's barrier has another form above 32 ranks. Here they are threads of one JVM, each with an emulated GPU. */
@Overlapped
final class ManyRanksIT {
    private static final int RANKS = 33;

    @Test
    void theBarrierWaitsForEachLateRank(@TempDir Path folder) {
        String output = Job.main(
                        Ranks.class, folder.resolve("rendezvous").toUri().toString())
                .emulatedGpus(RANKS)
                .env("JCCL_EMULATOR_LEAKS", "fail")
                .run()
                .succeeded();

        assertThat(output.lines().filter(line -> line.endsWith(" passed"))).hasSize(RANKS);
    }

    static final class Ranks {
        private static final AtomicInteger lateArrivals = new AtomicInteger();

        private Ranks() {}

        public static void main(String[] args) {
            for (int rank = 0; rank < RANKS; rank++) {
                Options options = Options.defaults()
                        .withInitMethod(args[0])
                        .withRank(rank, RANKS)
                        .withBackend(BackendKind.NCCL)
                        .withDevice(rank);
                new Thread(() -> Jccl.run(options, Ranks::run)).start();
            }
        }

        private static void run(Communicator world) {
            world.barrier();
            int round = 0;
            for (int late : new int[] {0, 1, 2, RANKS / 2, RANKS - 2, RANKS - 1}) {
                awaitLateRank(world, late, ++round, world::barrier);
                try (DeviceBuffer one = world.allocate(DataType.INT32, 1)) {
                    one.copyFrom(new int[] {1});
                    awaitLateRank(world, late, ++round, () -> world.async()
                            .group(group -> {
                                group.barrier();
                                group.allReduce(one.slice(0, late % 2), ReduceOp.SUM);
                            })
                            .await());
                    Contract.assertFilled(one, late % 2 == 1 ? RANKS : 1);
                }
            }
            System.out.println("rank " + world.rank() + " passed");
        }

        private static void awaitLateRank(Communicator world, int late, int round, Runnable barrier) {
            if (world.rank() == late) {
                Contract.pause(60);
                lateArrivals.incrementAndGet();
            }
            barrier.run();
            assertThat(lateArrivals.get())
                    .as("arrivals, with rank %d late", late)
                    .isGreaterThanOrEqualTo(round);
        }
    }
}
