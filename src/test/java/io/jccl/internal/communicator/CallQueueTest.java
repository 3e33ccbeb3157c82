package io.jccl.internal.communicator;

import static io.jccl.testing.Conditions.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jccl.DeviceBuffer;
import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import io.jccl.ReduceOp;
import io.jccl.Work;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import org.junit.jupiter.api.Test;

class CallQueueTest extends OneRank {
    @Test
    void callsRunOneAtATimeInTheOrderOfIssue() {
        world.async().barrier();
        world.async().barrier();
        CompletableFuture<Void> blocking = onAnotherThread(world::barrier);
        awaitEvent("begin 1");
        backend.gate.release(3);
        blocking.join();
        assertThat(backend.events).containsExactly("begin 1", "end 1", "begin 2", "end 2", "begin 3", "end 3");
    }

    @Test
    void workThatNobodyAwaitsStillRuns() {
        backend.gate.release();
        Work work = world.async().barrier();
        eventually("the work", work::isDone);
        assertThat(backend.events).containsExactly("begin 1", "end 1");
    }

    @Test
    void aFailureEndsLaterWorkWithoutRunningItAndSparesEarlierWork() {
        Work earlier = world.async().barrier();
        Work failing = world.async().barrier();
        Work later = world.async().barrier();
        backend.gate.release();
        earlier.await();
        backend.error = new IllegalStateException("planted");
        backend.gate.release();

        assertThatThrownBy(later::await)
                .hasMessageContaining("failed in barrier #2")
                .hasCause(backend.error);
        assertThatThrownBy(failing::await).hasCause(backend.error);
        earlier.await();
        assertThat(backend.events).contains("abort").doesNotContain("begin 3");
    }

    @Test
    void aSecondIssuerIsRefusedAndHarmsNothing() {
        CompletableFuture<Void> first = onAnotherThread(world::barrier);
        awaitEvent("begin 1");
        assertThatIllegalStateException().isThrownBy(world::barrier).withMessageContaining("another thread");
        backend.gate.release(2);
        first.join();
        world.barrier();
        assertThat(backend.events).endsWith("end 2");
    }

    @Test
    void anInterruptWhileWaitingFailsTheCommunicatorAndIsKept() {
        Work work = world.async().barrier();
        awaitEvent("begin 1");
        Thread.currentThread().interrupt();
        assertThatThrownBy(work::await).isInstanceOfSatisfying(JcclException.class, e -> assertThat(e.reason())
                .isEqualTo(Reason.INTERRUPTED));
        assertThat(Thread.interrupted()).isTrue();
    }

    @Test
    void tryAwaitTakesAnyDurationAndNeverRunsPastIt() {
        Work work = world.async().barrier();
        assertThat(work.tryAwait(Duration.ofDays(-1))).isFalse();
        assertThat(work.tryAwait(Duration.ofMillis(5))).isFalse();
        backend.gate.release();
        assertThat(work.tryAwait(Duration.ofSeconds(Long.MAX_VALUE))).isTrue();
    }

    @Test
    void aCallbackThatBlocksHoldsUpNeitherTheQueueNorOtherCallbacks() {
        Semaphore resume = new Semaphore(0);
        CompletableFuture<Void> blocked = world.async().barrier().toFuture().thenRun(resume::acquireUninterruptibly);
        CompletableFuture<Void> second = world.async().barrier().toFuture().thenRun(resume::release);
        backend.gate.release(2);
        CompletableFuture.allOf(blocked, second).join();
        assertThat(backend.events).endsWith("end 2");
    }

    @Test
    void aFailedFutureThatNobodyReadsDoesNotHideTheFailureFromACopy() {
        DeviceBuffer buffer = DeviceBuffer.wrap(new int[1]);
        CompletableFuture<Void> future =
                world.async().allReduce(buffer, ReduceOp.SUM).toFuture();
        backend.error = new JcclException("planted");
        backend.gate.release();
        eventually("the future", future::isCompletedExceptionally);
        assertThatThrownBy(() -> buffer.copyTo(new int[1])).hasMessageEndingWith("planted");
    }

    @Test
    void toFutureIsRefusedWhereWorkAdvancesOnlyInsideCalls() {
        backend.advancesInBackground = false;
        assertThatIllegalStateException()
                .isThrownBy(world.async().barrier()::toFuture)
                .withMessageContaining("MPI_THREAD_MULTIPLE");
    }
}
