package io.jccl.internal.cli.check;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.Communicator;
import io.jccl.DataType;
import io.jccl.internal.cli.Main;
import io.jccl.internal.cli.common.CommandRunner;
import io.jccl.testing.Job;
import io.jccl.testing.Outcome;
import io.jccl.testing.Overlapped;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Overlapped
final class CheckIT {
    @Test
    void passesOnTheHost() {
        String output = Job.jar("check").mpirun(2).run().succeeded();

        assertThat(output)
                .contains("back end:  host", "checking:  allReduce, reduce, ", ", barrier\n", "all 318 checks passed")
                .containsPattern("\n +INT8 +UINT8 .* FLOAT64\n")
                .containsPattern("\nreduceScatter AVG( +ok){10}\n")
                .containsPattern("\nreduceScatter \\(counts\\) PROD( +ok){10}\n")
                .containsPattern("\nsendRecv( +ok){10}\n");
    }

    @Test
    void allowsForTheRoundingOfEmulatedNccl() {
        String output = Job.main(Main.class, "check", "--bytes", "20000")
                .mpirun(3)
                .emulatedGpus(3)
                .run()
                .succeeded();

        assertThat(output)
                .contains("back end:  nccl", "all 319 checks passed")
                .containsPattern(
                        "\nhost buffers +ok\ngroups +ok\nplans +ok\nCUDA stream +ok\nsplits +ok\none-rank AVG +ok\n");
    }

    @Tag("slow")
    @Test
    void noticesCallsThatIgnoreTheProgramsStream() {
        assertThat(Job.main(IgnoresStreams.class).emulatedGpus(1).run().failed())
                .containsPattern("\nCUDA stream +WRONG\n")
                .contains("1 of 319 checks FAILED");
    }

    @Test
    void exitsWith1WhenOneElementIsWrongOnOneRank() {
        Outcome outcome = Job.main(Corrupted.class).mpirun(2).run();

        assertThat(outcome.status()).as(outcome.output()).isEqualTo(1);
        assertThat(outcome.output())
                .containsPattern("\nallGather( +ok){2} +WRONG( +ok){7}\n")
                .contains(
                        "allGather on rank 1: 1 x INT32: element 1 is ",
                        "allGather (counts) on rank 1: 1 x INT32: element 0 is ",
                        "2 of 318 checks FAILED");
    }

    @Test
    void refusesASizeOutOfRange() {
        Outcome outcome = Job.jar("check", "--bytes", "0").run();

        assertThat(outcome.status()).isEqualTo(2);
        assertThat(outcome.output()).contains("--bytes is 0; it must be from 1 to ");
    }

    static final class IgnoresStreams {
        private IgnoresStreams() {}

        public static void main(String[] args) {
            System.exit(CommandRunner.run(world -> CheckCommand.run(
                    CheckTest.proxy(
                            Communicator.class,
                            (proxy, method, given) ->
                                    method.getName().equals("async") ? world.async() : method.invoke(world, given)),
                    1000,
                    System.out)));
        }
    }

    static final class Corrupted {
        private Corrupted() {}

        public static void main(String[] args) {
            System.exit(CommandRunner.run(world -> CheckCommand.run(
                    CheckTest.corrupting(
                            world,
                            (method, recv) ->
                                    world.rank() == 1 && method.equals("allGather") && recv.type() == DataType.INT32),
                    1000,
                    System.out)));
        }
    }
}
