package io.jccl.startup;

import static io.jccl.BackendKind.NCCL;
import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.Communicator;
import io.jccl.Jccl;
import io.jccl.ReduceOp;
import io.jccl.testing.Job;
import io.jccl.testing.Overlapped;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Emulated machines and versions of NCCL on which start-up must choose differently. */
@Overlapped
class GpuMachinesIT {
    private static final String VERSION = "JCCL_EMULATOR_NCCL_VERSION";

    @Test
    void nccl231JoinsTwoRanksOnOneHostAndOneOnAnother() {
        String output = pairsOn231(Join.with(NCCL), 3).run().succeeded();

        assertThat(Join.joined(output)).as(output).hasSize(3).allMatch(line -> line.endsWith("sum 6"));
    }

    @Tag("slow")
    @Test
    void nccl231SplitsEvenHostsIntoUnevenOnes() {
        assertThat(pairsOn231(Job.main(SplitOffRank3.class), 4).run().succeeded())
                .contains("rank 2: a split of 3");
    }

    @Test
    void eightGpusOnAnNvSwitchHaveSixteenSplitsIntoPairs() {
        assertThat(sixteenSplits().run().succeeded()).contains("16 splits on cuda:7");
    }

    @Tag("slow")
    @Test
    void runningOutOfMulticastSlotsNamesThemAndTheRemedy() {
        assertThat(sixteenSplits().env("NCCL_RUNTIME_CONNECT", "0").run().failed())
                .contains("ncclCommSplit failed", "multicast slots", "NCCL_NVLS_ENABLE=0");
    }

    @Test
    void aGpuWithoutMemoryPoolsIsRejectedOnlyIfARankWouldUseIt() {
        String output = Job.main(OneThreadThenTwo.class)
                .emulatedGpus(2)
                .env("JCCL_EMULATOR_NO_POOLS", "1")
                .run()
                .succeeded();

        assertThat(output)
                .contains("1 on cuda:0", "2 on host")
                .containsPattern("not on GPUs: on rank 1 \\(.*\\), GPU 1 has no memory pools");
    }

    @Test
    void twoPartitionsOfACardAreTwoGpus() {
        assertThat(onPartitions("23007")).contains("2 on cuda:1").doesNotContain("WARNING");
    }

    @Tag("slow")
    @Test
    void anNcclThatGoesByBusIsNotGivenTwoPartitionsOfACard() {
        assertThat(onPartitions("23004")).contains("2 on host", "would share the GPU at 0000:01:00.0;");
    }

    private static Job pairsOn231(Job job, int ranks) {
        return Jobs.after("export NCCL_HOSTID=host$((rank / 2))", job)
                .mpirun(ranks)
                .emulatedGpus(ranks)
                .env(VERSION, "23102");
    }

    private static Job sixteenSplits() {
        return Job.main(SixteenSplits.class).emulatedGpus(8).env("JCCL_EMULATOR_NVSWITCH", "1");
    }

    private static String onPartitions(String ncclVersion) {
        return Job.main(OneThreadThenTwo.class)
                .emulatedGpus(2)
                .env("JCCL_EMULATOR_PARTITIONS", "2")
                .env(VERSION, ncclVersion)
                .run()
                .succeeded();
    }

    static final class SplitOffRank3 {
        public static void main(String[] args) {
            Jccl.run(world -> {
                try (Communicator part = world.split(world.rank() / 3, 0)) {
                    System.out.println("rank " + world.rank() + ": a split of " + part.allReduceLong(1, ReduceOp.SUM));
                }
            });
        }
    }

    static final class SixteenSplits {
        public static void main(String[] args) {
            Jccl.runThreads(8, world -> {
                List<Communicator> pairs = new ArrayList<>();
                while (pairs.size() < 16) {
                    pairs.add(world.split(world.rank() / 2, 0));
                }
                pairs.forEach(Communicator::barrier);
                System.out.println(pairs.size() + " splits on " + world.device());
            });
        }
    }

    static final class OneThreadThenTwo {
        public static void main(String[] args) {
            for (int ranks = 1; ranks <= 2; ranks++) {
                Jccl.runThreads(
                        ranks,
                        world -> System.out.println(world.allReduceLong(1, ReduceOp.SUM) + " on " + world.device()));
            }
        }
    }
}
