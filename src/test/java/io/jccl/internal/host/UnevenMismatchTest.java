package io.jccl.internal.host;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.jccl.BackendKind;
import io.jccl.Communicator;
import io.jccl.DataType;
import io.jccl.DeviceBuffer;
import io.jccl.Jccl;
import io.jccl.JcclException;
import io.jccl.Options;
import io.jccl.ReduceOp;
import java.time.Duration;
import java.util.function.Consumer;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Two ranks of one machine that disagree about uneven blocks. */
class UnevenMismatchTest {
    private static final Options HOST =
            Options.defaults().withBackend(BackendKind.HOST).withTimeout(Duration.ofSeconds(30));

    /** Long blocks are lent, so the two ranks may also disagree about the algorithm. */
    @ParameterizedTest
    @CsvSource({"3, 5", "0, 1", "50000, 50001", "2, 50000"})
    void otherCountsAfterACallThatMatched(long first, long second) {
        assertMismatch(
                "in reduceScatter, counts[1] is " + first + " on rank 0 but " + second
                        + " on rank 1; their counts are [7, " + first + "] and [7, " + second + "]",
                world -> {
                    reduceScatter(world, 7, first);
                    reduceScatter(world, 7, world.isMain() ? first : second);
                });
    }

    @Test
    void anUnevenCallDoesNotMatchAnEvenOne() {
        assertMismatch(
                "rank 0 called reduceScatter (varying counts of INT32, SUM) but rank 1 called reduceScatter (4 x INT32, SUM)",
                world -> {
                    if (world.isMain()) {
                        reduceScatter(world, 4, 4);
                    } else {
                        world.reduceScatter(DeviceBuffer.wrap(new int[8]), DeviceBuffer.wrap(new int[4]), ReduceOp.SUM);
                    }
                });
    }

    @Test
    void anEmptyBlockIsComparedToo() {
        assertMismatch("in gather, rank 1 sends 0 elements but rank 0 expects 2", world -> {
            DeviceBuffer nothing = DeviceBuffer.wrap(new int[0]);
            world.gather(nothing, DeviceBuffer.wrap(new int[2]), new long[] {0, 2}, 0);
            world.barrier();
        });
    }

    private static void reduceScatter(Communicator world, long... counts) {
        DeviceBuffer all = world.allocate(DataType.INT32, LongStream.of(counts).sum());
        world.reduceScatter(all, counts, world.allocate(DataType.INT32, counts[world.rank()]), ReduceOp.SUM);
    }

    private static void assertMismatch(String difference, Consumer<Communicator> calls) {
        Jccl.runThreads(HOST, 2, world -> {
            JcclException error = catchThrowableOfType(JcclException.class, () -> calls.accept(world));
            assertThat(error).hasMessageEndingWith("the ranks' calls do not match: " + difference);
            assertThat(error.reason()).isEqualTo(JcclException.Reason.MISMATCH);
            assertThat(error.ranks()).containsExactly(0, 1);
        });
    }
}
