package io.jccl.internal.job;

import static io.jccl.testing.Conditions.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import java.time.Duration;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class FailureStateTest {
    private static final int[] BOTH = {0, 1};

    @AutoClose
    private final LocalJob job = new LocalJob(2, Duration.ofMinutes(1));

    private final CommunicatorStatus world = job.world(1);

    @Test
    void theFirstFailureIsFinal() {
        abort(world, "first");
        abort(world, "second");
        assertThatThrownBy(world.failure::requireAlive).hasMessage("rank 1 (node) aborted: first");
    }

    @Test
    void theOtherRanksGetTheReasonAndTheCulpritButNotTheCause() {
        Error cause = new OutOfMemoryError("planted");
        world.fail(cause);
        JcclException there = awaitFailure(job.world(0));
        assertThat(there.reason()).isEqualTo(Reason.OUT_OF_MEMORY);
        assertThat(there.ranks()).containsExactly(1);
        assertThat(there).hasNoCause().hasMessage(world.failure.exception().getMessage());
        assertThat(world.failure.exception()).cause().isSameAs(cause);
    }

    @Test
    void aFailureSpreadsDownToSplitsAndNeverUpOrSideways() {
        CommunicatorStatus left = world.split(1, 0, BOTH);
        CommunicatorStatus right = world.split(2, 0, BOTH);
        CommunicatorStatus grandchild = left.split(1, 0, BOTH);
        abort(left, "left");
        assertThat(grandchild.failure.exception()).hasMessageEndingWith(": left");
        assertThat(right.failure.isAlive()).isTrue();
        assertThat(world.failure.isAlive()).isTrue();

        abort(world, "world");
        assertThat(right.failure.exception()).hasMessageEndingWith(": world");
        assertThat(left.failure.exception()).hasMessageEndingWith(": left");
        assertThat(world.split(3, 0, BOTH).failure.exception()).hasMessageEndingWith(": world");
    }

    @Test
    void forgettingASplitLeavesItsSiblingsLinked() {
        CommunicatorStatus[] splits = new CommunicatorStatus[5];
        for (int i = 0; i < splits.length; i++) {
            splits[i] = world.split(i + 1, 0, BOTH);
        }
        for (int forgotten : new int[] {2, 4, 0, 2}) {
            splits[forgotten].forget();
        }
        abort(world, "world");
        assertThat(splits).extracting(split -> split.failure.isAlive()).containsExactly(true, false, true, false, true);
    }

    @Test
    void newsThatAFullHeapHeldUpGoesOutAtTheNextTick() {
        world.failure.failForLackOfMemory(new OutOfMemoryError("planted"));
        job.jump(LocalJob.TICK);
        assertThat(awaitFailure(job.world(0)).reason()).isEqualTo(Reason.OUT_OF_MEMORY);
    }

    @Test
    void aFailureIsReportedOnlyOnceTheProgramHasBeenGivenIt() {
        abort(world, "enough");
        assertThat(world.failure.isReported()).isFalse();
        assertThat(world.failure.report()).isNotSameAs(world.failure.report());
        assertThat(world.failure.isReported()).isTrue();
    }

    @Test
    void aReasonOfAnyLengthReachesTheOtherRanks() {
        abort(world, "x".repeat(Failures.MAX_QUOTED_CHARS - 1) + "😀".repeat(2_000_000));
        JcclException there = awaitFailure(job.world(0));
        assertThat(there.reason()).isEqualTo(Reason.ABORTED);
        assertThat(there).hasMessageEndingWith("x... (cut from 4004095 characters)");
    }

    private static void abort(CommunicatorStatus status, String reason) {
        status.failure.fail(Failures.aborted(status.members, reason), null);
    }

    private static JcclException awaitFailure(CommunicatorStatus status) {
        eventually("the failure", () -> !status.failure.isAlive());
        return status.failure.exception();
    }
}
