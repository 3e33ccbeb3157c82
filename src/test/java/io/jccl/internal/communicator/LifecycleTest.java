package io.jccl.internal.communicator;

import static io.jccl.testing.Conditions.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jccl.JcclException;
import io.jccl.Work;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class LifecycleTest extends OneRank {
    @Test
    void closeFinishesWorkAndThenClosesTheBackEndOnce() {
        Work work = world.async().barrier();
        CompletableFuture<Void> first = closeOnAnotherThread();
        CompletableFuture<Void> second = onAnotherThread(world::close);
        backend.gate.release();
        CompletableFuture.allOf(first, second).join();
        work.await();
        world.close();
        assertThat(backend.events).containsExactly("begin 1", "end 1", "close");
        assertThatIllegalStateException().isThrownBy(world::barrier).withMessageContaining("closed");
    }

    @Test
    void abortEndsACloseThatIsWaitingForWork() {
        Work work = world.async().barrier();
        awaitEvent("begin 1");
        CompletableFuture<Void> closing = closeOnAnotherThread();
        world.abort("enough");
        closing.join();
        assertThatThrownBy(work::await).hasMessage("rank 1 (node) aborted: enough");
        eventually("rank 0 to hear of it", () -> !job.world(0).failure.isAlive());
    }

    @Test
    void abortAfterCloseTouchesNothing() {
        world.close();
        world.abort("too late");
        assertThat(backend.events).containsExactly("close");
        assertThat(job.job(1).hasFailed()).isFalse();
    }

    @Test
    void closeReportsFailedWorkThatNobodyAwaitedAndStillCloses() {
        backend.error = new JcclException("planted");
        world.async().barrier();
        backend.gate.release();
        assertThatThrownBy(world::close).hasMessageEndingWith("planted");
        assertThat(backend.events).endsWith("close");
        world.close();
    }

    @Test
    void closeEndsAnotherThreadsCall() {
        CompletableFuture<Void> call = onAnotherThread(world::barrier);
        awaitEvent("begin 1");
        world.close();
        assertThatThrownBy(call::join).hasMessageContaining("while another of its threads was in a call");
        assertThat(backend.events).endsWith("close");
    }

    @Test
    void aBackEndInWhichAThreadIsStuckIsNeverClosed() {
        backend.deaf = true;
        CompletableFuture<Void> call = onAnotherThread(world::barrier);
        awaitEvent("begin 1");
        world.close();
        assertThat(call).isNotDone();
        assertThat(backend.events).contains("abort").doesNotContain("close");
    }

    /** Returns once the communicator refuses calls. */
    private CompletableFuture<Void> closeOnAnotherThread() {
        CompletableFuture<Void> closing = onAnotherThread(world::close);
        eventually("close to begin", () -> {
            try {
                return world.async() == null;
            } catch (IllegalStateException closed) {
                return true;
            }
        });
        return closing;
    }
}
