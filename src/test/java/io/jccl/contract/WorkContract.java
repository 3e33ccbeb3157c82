package io.jccl.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jccl.Communicator;
import io.jccl.DeviceBuffer;
import io.jccl.ReduceOp;
import io.jccl.Work;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The ways to wait for work. */
final class WorkContract extends Contract {
    @Test
    void tryAwaitGivesUpWithoutHarm() {
        world.barrier();
        if (rank != 0) {
            awaitSignal("tried");
        }
        Work work = world.async().barrier();
        if (rank == 0) {
            assertThat(size > 1 && work.tryAwait(Duration.ofMillis(10))).isFalse();
            signal("tried");
        }
        assertThat(work.tryAwait(Duration.ofMinutes(1))).isTrue();
        assertThat(work.tryAwait(Duration.ZERO)).isTrue();
        assertUsable();
    }

    @Test
    @Tag(OWN_MPI)
    void aFuturesCallbackSeesTheResultAndMayMakeTheNextCall() {
        try (DeviceBuffer buffer = filled(1000, rank + 1)) {
            Work work = world.async().allReduce(buffer, ReduceOp.SUM);
            CompletableFuture<Void> cancelled = work.toFuture();
            cancelled.cancel(true);
            CompletableFuture<Void> future = work.toFuture();
            assertThat(future).isNotSameAs(cancelled);
            future.thenRun(() -> assertFilled(buffer, triangle()))
                    .thenCompose(done ->
                            world.async().allReduce(buffer, ReduceOp.SUM).toFuture())
                    .join();
            assertFilled(buffer, size * triangle());
        }
    }

    @Test
    void awaitAnyGivesTheLowestThatIsDoneAndAwaitAllWaitsForTheRest() {
        try (Communicator other = world.split(0, rank)) {
            other.barrier();
            Work quick = world.async().barrier();
            if (rank != 0) {
                quick.await();
                awaitSignal("any");
            }
            Work slow = other.async().barrier();
            if (rank == 0) {
                if (size > 1) {
                    assertThat(Work.awaitAny(List.of(slow, quick, quick))).isEqualTo(1);
                }
                signal("any");
            }
            Work.awaitAll(List.of(slow, quick));
            assertThat(slow.isDone()).isTrue();
            assertThat(Work.awaitAny(List.of(slow, quick))).isZero();
        }
    }

    @Test
    void badWaitsAreRefused() {
        Work work = world.async().barrier();
        assertThatIllegalArgumentException().isThrownBy(() -> Work.awaitAny(List.of()));
        assertThatIllegalArgumentException().isThrownBy(() -> work.tryAwait(null));
        assertThatIllegalArgumentException().isThrownBy(() -> world.setTimeout(Duration.ZERO));
        assertThatIllegalStateException()
                .isThrownBy(() -> world.async().group(group -> Work.awaitAny(List.of(group.barrier()))));
        assertThatThrownBy(() -> Work.awaitAll(work, null)).hasMessageContaining("works[1]");
        Work.awaitAll(List.of());
        assertUsable();
    }
}
