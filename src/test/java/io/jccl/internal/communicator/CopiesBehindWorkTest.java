package io.jccl.internal.communicator;

import static io.jccl.ReduceOp.SUM;
import static io.jccl.testing.Conditions.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jccl.DeviceBuffer;
import io.jccl.JcclException;
import io.jccl.Plan;
import io.jccl.Work;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A copy finds the work on its memory, whenever that was issued, and whichever copy looked for work before. */
class CopiesBehindWorkTest extends OneRank {
    private final int[][] counters = new int[3][1];

    @BeforeEach
    void countCalls() {
        backend.effect = call -> ((int[]) call.recv.array())[0]++;
    }

    @Test
    void aCopyWaitsForWorkThatWasIssuedBeforeOrAfterAnotherCopy() {
        for (int waitedFor = 0; waitedFor < counters.length; waitedFor++) {
            int[] counter = counters[waitedFor];
            int before = counter[0];
            increment(counters[0]);
            copyOf(new int[1]);
            increment(counters[1]);
            Work last = increment(counters[2]);
            Thread copier = Thread.currentThread();
            CompletableFuture<Void> opener = onAnotherThread(() -> {
                eventually("the copy to wait", () -> copier.getState() == Thread.State.TIMED_WAITING);
                backend.gate.release(counters.length);
            });
            assertThat(copyOf(counter)).isEqualTo(before + 1);
            opener.join();
            last.await();
        }
    }

    @Test
    void aCopyReportsWorkThatFailedBeforeAnyCopyLookedAndOnlyOnce() {
        Work good = increment(counters[0]);
        increment(counters[1]);
        Work last = increment(counters[2]);
        backend.gate.release();
        good.await();
        failTheNextCall(last);

        assertThat(copyOf(counters[0])).isOne();
        assertThatThrownBy(() -> copyOf(counters[1])).hasMessageEndingWith("planted");
        assertThat(copyOf(counters[1])).isZero();
    }

    @Test
    void aCopyReportsTheFailedRunOfAPlanThatIsClosed() {
        try (Plan plan = world.plan(calls -> calls.allReduce(DeviceBuffer.wrap(counters[0]), SUM))) {
            failTheNextCall(plan.start());
        }
        assertThatThrownBy(() -> copyOf(counters[0])).hasMessageEndingWith("planted");
    }

    /** One thread issues and copies, one waits for the work, and one's copies keep entering it in the index. */
    @Test
    void issuingFinishingAndCopyingMayRace() {
        AtomicBoolean over = new AtomicBoolean();
        AtomicReference<Work> latest = new AtomicReference<>();
        CompletableFuture<Void> others = CompletableFuture.allOf(
                repeatUntil(over, () -> copyOf(new int[1])),
                repeatUntil(over, () -> Optional.ofNullable(latest.get()).ifPresent(Work::await)));
        SplittableRandom random = new SplittableRandom(1);
        int[] issued = new int[counters.length];
        try {
            for (int round = 0; round < 20_000; round++) {
                for (int call = random.nextInt(3); call >= 0; call--) {
                    int which = random.nextInt(counters.length);
                    backend.gate.release();
                    latest.set(increment(counters[which]));
                    issued[which]++;
                }
                spin(random.nextInt(20_000) >> random.nextInt(8));
                int which = random.nextInt(counters.length);
                assertThat(copyOf(counters[which])).as("round %d", round).isEqualTo(issued[which]);
                backend.events.clear();
            }
        } finally {
            over.set(true);
        }
        others.join();
    }

    private Work increment(int[] counter) {
        return world.async().allReduce(DeviceBuffer.wrap(counter), SUM);
    }

    private void failTheNextCall(Work last) {
        backend.error = new JcclException("planted");
        backend.gate.release();
        eventually("the failure", last::isDone);
    }

    private static int copyOf(int[] counter) {
        int[] copy = new int[1];
        DeviceBuffer.wrap(counter).copyTo(copy);
        return copy[0];
    }

    private static CompletableFuture<Void> repeatUntil(AtomicBoolean over, Runnable task) {
        return onAnotherThread(() -> {
            while (!over.get()) {
                task.run();
                LockSupport.parkNanos(1);
            }
        });
    }
}
