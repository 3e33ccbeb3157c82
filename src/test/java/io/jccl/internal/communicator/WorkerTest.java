package io.jccl.internal.communicator;

import static io.jccl.testing.Conditions.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.Work;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Which thread runs asynchronous work. These tests watch the back end, since even {@code isDone} wakes the worker. */
class WorkerTest extends OneRank {
    /** The worker may take a call from a thread that loses its core, so this has any number of tries. */
    @Test
    void aThreadThatWaitsAtOnceRunsItsOwnWorkEvenAfterTheWorkerRanSome() {
        Thread worker = sleepingWorker();
        eventually("a hundred calls in a row on this thread", () -> IntStream.range(0, 100)
                .allMatch(call -> !runnerOfAnAwaitedCall().equals(worker)));
    }

    @Test
    void workThatNobodyTouchesRunsAlsoAfterTheWorkerHasSlept() {
        Thread worker = sleepingWorker();
        backend.gate.release();
        world.async().barrier();
        awaitEvent("end 2");
        assertThat(backend.runner).isEqualTo(worker);

        eventually("a call on this thread", () -> !runnerOfAnAwaitedCall().equals(worker));
        awaitSleep(worker);
        backend.events.clear();
        world.async().barrier();
        eventually("the call to begin", () -> !backend.events.isEmpty());
        assertThat(backend.runner).isEqualTo(worker);
    }

    @Test
    void workBehindWhatAThreadAwaitsIsLeftToTheWorker() {
        Thread worker = sleepingWorker();
        Thread caller = Thread.currentThread();
        eventually("the first call to run on this thread", () -> {
            List<Thread> runners = new CopyOnWriteArrayList<>();
            backend.effect = call -> {
                if (Thread.currentThread().equals(caller)) {
                    awaitSleep(worker);
                }
                runners.add(Thread.currentThread());
            };
            backend.gate.release(2);
            Work first = world.async().barrier();
            world.async().barrier();
            first.await();
            eventually("the second call", () -> runners.size() == 2);
            return runners.get(0).equals(caller);
        });
        assertThat(backend.runner).isEqualTo(worker);
    }

    /** The pauses lie around the times after which the worker looks again, and goes to sleep. */
    @Test
    void noMixOfWaitsAndPausesLeavesWorkBehind() {
        SplittableRandom random = new SplittableRandom(1);
        Semaphore ran = new Semaphore(0);
        backend.effect = call -> ran.release();
        for (int round = 0; round < 500; round++) {
            int calls = 1 + random.nextInt(3);
            backend.gate.release(calls);
            List<Work> works = IntStream.range(0, calls)
                    .mapToObj(call -> world.async().barrier())
                    .toList();
            spin(random.nextInt(100_000) >> random.nextInt(8));
            works.subList(0, random.nextInt(calls + 1)).forEach(Work::await);
            eventually("round " + round, () -> ran.tryAcquire(calls));
            spin(random.nextInt(2_500_000) >> random.nextInt(8));
            backend.events.clear();
        }
    }

    /** Leaves the first call to the worker, and returns that thread once it sleeps. */
    private Thread sleepingWorker() {
        backend.gate.release();
        world.async().barrier();
        awaitEvent("end 1");
        Thread worker = backend.runner;
        assertThat(worker.getName()).isEqualTo("jccl-worker");
        awaitSleep(worker);
        return worker;
    }

    private Thread runnerOfAnAwaitedCall() {
        backend.events.clear();
        backend.gate.release();
        world.async().barrier().await();
        return backend.runner;
    }

    private static void awaitSleep(Thread worker) {
        eventually("the worker to sleep", () -> worker.getState() == Thread.State.WAITING);
    }
}
