package io.jccl.contract;

import static io.jccl.ReduceOp.SUM;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.jccl.AsyncCollectives;
import io.jccl.Communicator;
import io.jccl.DataType;
import io.jccl.DeviceBuffer;
import io.jccl.Plan;
import io.jccl.Work;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Running a plan, and how long it and its buffers live. */
final class PlanContract extends Contract {
    private static final int COUNT = 5000;

    private final DeviceBuffer input = filled(COUNT, rank + 1);
    private final DeviceBuffer sum = filled(COUNT, -1);
    private final DeviceBuffer halo = filled(COUNT, -1);

    @AfterEach
    void closeBuffers() {
        assertUsable();
        List.of(input, sum, halo).forEach(DeviceBuffer::close);
    }

    @Test
    void everyRunReadsWhatTheBuffersHoldThen() {
        int[] array = new int[2];
        try (Plan plan = world.plan(calls -> {
            sumAndShift(calls);
            calls.allReduce(DeviceBuffer.wrap(array), SUM);
        })) {
            for (int round = 1; round <= 4; round++) {
                fill(input, round * (rank + 1));
                Arrays.fill(array, round);
                if (round % 2 == 0) {
                    plan.run();
                } else {
                    plan.start().await();
                }
                assertSummedAndShifted(round);
                assertThat(array).containsOnly(round * size);
            }
        }
    }

    @Test
    void itMatchesAPlainGroupOnAnotherRank() {
        try (Plan plan = world.plan(this::sumAndShift)) {
            for (int round = 1; round <= 3; round++) {
                fill(input, round * (rank + 1));
                switch ((rank + round) % 3) {
                    case 0 -> plan.run();
                    case 1 -> plan.start().await();
                    default -> world.async().group(this::sumAndShift).await();
                }
                assertSummedAndShifted(round);
            }
        }
    }

    @Test
    void itTakesItsTurnAmongOtherCalls() {
        try (Plan first = world.plan(calls -> calls.allReduce(input, SUM));
                Plan second = world.plan(calls -> calls.allReduce(input, sum, SUM))) {
            first.start();
            world.async().allReduce(input, SUM);
            second.run();
            assertFilled(sum, triangle() * size * size);
        }
    }

    @Test
    void makingAndClosingItAreLocal() {
        if (rank == 0) {
            world.plan(this::sumAndShift).close();
            try (Plan empty = world.plan(calls -> {})) {
                empty.run();
                empty.start().await();
            }
        }
        assertFilled(sum, -1);
    }

    @Test
    void itKeepsTheCountsThatItWasGiven() {
        long[] counts = new long[size];
        Arrays.fill(counts, 1);
        try (Plan plan =
                world.plan(calls -> calls.allToAll(input.slice(0, size), counts, sum.slice(0, size), counts))) {
            Arrays.fill(counts, 2);
            plan.run();
        }
        assertThat(Arrays.stream(ints(sum.slice(0, size + 1))).sum()).isEqualTo(triangle() - 1);
    }

    @Test
    void aCopyWaitsForAStartedPlanEachTime() {
        try (Plan plan = world.plan(this::sumAndShift)) {
            for (int round = 1; round <= 2; round++) {
                fill(input, round * (rank + 1));
                startEarly(plan, "copy-" + round, () -> {});
                assertSummedAndShifted(round);
            }
        }
    }

    @Test
    void aRunningPlanCannotBeStartedAgain() {
        try (Plan plan = world.plan(this::sumAndShift)) {
            Work first = startEarly(plan, "again", () -> {
                if (size > 1) {
                    String running = ": the plan is still running; first await the Work that its last start returned";
                    assertThatIllegalStateException().isThrownBy(plan::start).withMessage("start" + running);
                    assertThatIllegalStateException().isThrownBy(plan::run).withMessage("run" + running);
                }
            });
            first.await();
            fill(input, 2 * (rank + 1));
            startEarly(plan, "later", () -> assertThat(first.isDone()).isTrue());
            assertSummedAndShifted(2);
        }
    }

    @Test
    void aClosedBufferLivesAsLongAsThePlan() {
        try (Plan plan = world.plan(this::sumAndShift)) {
            input.close();
            try (DeviceBuffer successor = filled(COUNT, -1)) {
                plan.run();
                assertSummedAndShifted(1);
                assertFilled(successor, -1);
            }
        }
    }

    @Test
    void closingARunningPlanLetsTheRunFinish() {
        Plan plan = world.plan(this::sumAndShift);
        Work running = startEarly(plan, "close", () -> {
            input.close();
            plan.close();
            filled(COUNT, -1).close();
        });
        running.await();
        assertSummedAndShifted(1);
        plan.close();
        assertThatIllegalStateException().isThrownBy(plan::run).withMessage("run: the plan is closed");
        assertThatIllegalStateException().isThrownBy(plan::start).withMessage("start: the plan is closed");
    }

    @Test
    void closingItsCommunicatorWaitsForItAndClosesIt() {
        Communicator team = world.split(0, rank);
        DeviceBuffer own = team.allocate(DataType.INT32, COUNT);
        own.copyFrom(input);
        Plan plan = team.plan(calls -> calls.allReduce(own, sum, SUM));
        Work work = plan.start();
        team.close();
        assertThat(work.isDone()).isTrue();
        assertFilled(sum, triangle());
        String closed = ": the communicator is closed";
        assertThatIllegalStateException().isThrownBy(plan::run).withMessage("run" + closed);
        assertThatIllegalStateException().isThrownBy(plan::start).withMessage("start" + closed);
        assertThatIllegalStateException()
                .isThrownBy(() -> team.plan(calls -> {}))
                .withMessage("plan" + closed);
        plan.close();
    }

    /** Two short allreduces, a long one and an exchange. */
    private void sumAndShift(AsyncCollectives calls) {
        calls.allReduce(input.slice(0, 3), sum.slice(0, 3), SUM);
        calls.sendRecv(input, next, halo, previous);
        calls.allReduce(input.slice(8, COUNT - 8), sum.slice(8, COUNT - 8), SUM);
        calls.group(inner -> inner.allReduce(input.slice(3, 5), sum.slice(3, 5), SUM));
    }

    private void assertSummedAndShifted(int factor) {
        assertFilled(sum, factor * triangle());
        assertFilled(halo, factor * (previous + 1));
    }

    /** The first rank starts the plan, and does something more, before the others start it. */
    private Work startEarly(Plan plan, String name, Runnable meanwhile) {
        if (rank != 0) {
            awaitSignal("plan-" + name);
            pause(3);
        }
        Work work = plan.start();
        if (rank == 0) {
            meanwhile.run();
            signal("plan-" + name);
        }
        return work;
    }
}
