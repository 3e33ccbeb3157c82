package io.jccl.internal.communicator;

import static io.jccl.ReduceOp.SUM;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jccl.DataType;
import io.jccl.DeviceBuffer;
import io.jccl.JcclException;
import io.jccl.Plan;
import io.jccl.Work;
import java.lang.ref.WeakReference;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** When a plan lets go of its buffers. */
class DefaultPlanTest extends OneRank {
    @Test
    void aClosedBufferIsFreedWhenItsLastPlanCloses() {
        DeviceBuffer buffer = world.allocate(DataType.INT32, 1);
        Plan first = planOn(buffer);
        Plan second = planOn(buffer);
        buffer.close();
        first.close();
        first.close();
        backend.gate.release();
        second.run();
        second.close();
        assertThat(backend.events).containsExactly("begin 1", "end 1", "free");
    }

    @Test
    void aPlanThatIsClosedDuringARunFreesAtTheEndOfIt() {
        Plan started = planOnAClosedBuffer();
        Work work = started.start();
        started.close();
        backend.gate.release();
        work.await();

        Plan run = planOnAClosedBuffer();
        CompletableFuture<Void> running = onAnotherThread(run::run);
        awaitEvent("begin 2");
        run.close();
        backend.gate.release();
        running.join();
        assertThat(backend.events).containsExactly("begin 1", "end 1", "free", "begin 2", "end 2", "free");
    }

    @Test
    void theCommunicatorClosesItsPlansBeforeItsBackEnd() {
        Plan plan = planOnAClosedBuffer();
        world.close();
        plan.close();
        assertThat(backend.events).containsExactly("free", "close");
    }

    @Test
    void aPlanThatIsRefusedKeepsNothing() {
        DeviceBuffer good = world.allocate(DataType.INT32, 1);
        DeviceBuffer doomed = DeviceBuffer.wrap(new int[1]);
        assertThatIllegalStateException()
                .isThrownBy(() -> world.plan(calls -> {
                    calls.allReduce(good, SUM);
                    calls.allReduce(doomed, SUM);
                    doomed.close();
                }));
        good.close();
        assertThat(backend.events).containsExactly("free");
    }

    @Test
    void afterAFailedRunEveryRunThrowsThatFailureAndClosingStillFrees() {
        Plan plan = planOnAClosedBuffer();
        backend.error = new JcclException("planted");
        backend.gate.release();
        assertThatThrownBy(plan::run).hasMessageEndingWith("planted");
        assertThatThrownBy(plan::run).hasMessageEndingWith("planted");
        assertThatThrownBy(plan::start).hasMessageEndingWith("planted");
        assertThat(backend.events).doesNotContain("begin 2", "free");
        plan.close();
        assertThat(backend.events).endsWith("free");
    }

    @Test
    void aClosedPlanKeepsNoArrayAlive() {
        WeakReference<int[]> array = startAndClose(new int[1]);
        for (int attempt = 0; attempt < 10 && array.get() != null; attempt++) {
            System.gc();
        }
        assertThat(array.get()).isNull();
    }

    private WeakReference<int[]> startAndClose(int[] array) {
        try (Plan plan = planOn(DeviceBuffer.wrap(array))) {
            backend.gate.release();
            plan.start().await();
        }
        return new WeakReference<>(array);
    }

    private Plan planOnAClosedBuffer() {
        try (DeviceBuffer buffer = world.allocate(DataType.INT32, 1)) {
            return planOn(buffer);
        }
    }

    private Plan planOn(DeviceBuffer buffer) {
        return world.plan(calls -> calls.allReduce(buffer, SUM));
    }
}
