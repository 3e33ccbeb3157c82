package io.jccl.instrumented;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.Communicator;
import io.jccl.DataType;
import io.jccl.Jccl;
import io.jccl.JcclException;
import io.jccl.Options;
import io.jccl.ReduceOp;
import io.jccl.instrumented.RankHeap.Allocation;
import io.jccl.instrumented.Scenario.Rule;
import io.jccl.launch.MemoryStore;
import io.jccl.testing.Rig;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Phaser;
import java.util.stream.Stream;

/**
 * One job of two ranks, in which one allocation fails. The victim then recovers its memory and carries on, and the
 * communicator must be in step or dead on both ranks. The job's timeout is too long to help.
 */
final class OutOfMemoryTrial {
    static final boolean ON_GPUS = "nccl".equals(System.getenv("JCCL_BACKEND"));

    private static final Duration PATIENCE = Duration.ofSeconds(30);

    final RankHeap heap;

    private final Scenario scenario;
    private final int victim;
    private final String description;
    private final RankHeap peerHeap = new RankHeap(null, false);
    private final Options options =
            Options.defaults().withStore(new MemoryStore()).withTimeout(Duration.ofHours(1));

    /** Lets the ranks meet without JCCL. */
    private final Phaser meeting = new Phaser(2);

    private final Set<Integer> dead = ConcurrentHashMap.newKeySet();

    /** With no allocation to fail, it only notes which there are. */
    OutOfMemoryTrial(Scenario scenario, int victim, Allocation failing, boolean staysFull) {
        this.scenario = scenario;
        this.victim = victim;
        heap = new RankHeap(failing, staysFull);
        description = scenario + " on rank " + victim + (staysFull ? ", from " : ", only ") + failing;
    }

    /** Returns what went wrong, if anything. */
    List<String> run() throws InterruptedException {
        List<Thread> ranks = Stream.of(0, 1)
                .map(rank -> new Thread(rank == victim ? heap : peerHeap, () -> play(rank), "caller"))
                .toList();
        ranks.forEach(Thread::start);
        long end = System.nanoTime() + PATIENCE.toNanos();
        for (Thread rank : ranks) {
            rank.join(Math.max(1, (end - System.nanoTime()) / 1_000_000));
        }
        List<String> faults = new ArrayList<>();
        Stream.concat(heap.uncaught.stream(), peerHeap.uncaught.stream())
                .forEach(error ->
                        faults.add(error.getMessage() + frames(error.getCause().getStackTrace())));
        for (Thread rank : ranks) {
            if (rank.isAlive()) {
                faults.add("rank " + ranks.indexOf(rank) + " hangs" + frames(rank.getStackTrace()));
            }
        }
        meeting.forceTermination();
        ranks.forEach(Thread::interrupt);
        return faults;
    }

    @Override
    public String toString() {
        return description
                + (heap.firstError() == null ? "" : frames(heap.firstError().getStackTrace()));
    }

    private void play(int rank) {
        Options own = options.withRank(rank, 2);
        try (Communicator world = Jccl.init(ON_GPUS ? own.withDevice(rank) : own)) {
            boolean threw = runScenario(world, rank == victim);
            boolean closed = scenario.closes(rank == victim);
            if (threw && !closed) {
                // A later call could fail merely because the peer's is another one.
                assertThat(returns(() -> world.allocate(DataType.INT8, 1)))
                        .as("alive after a call threw")
                        .isFalse();
            }
            if (closed || !isInStep(world)) {
                dead.add(rank);
            }
            meeting.arriveAndAwaitAdvance();
            if (scenario.rule == Rule.ENDS) {
                assertThat(dead).as("the ranks on which it is dead").contains(rank);
            }
            if (!dead.isEmpty() && !closed) {
                assertThat(isInStep(world))
                        .as("alive here, and dead on %s", dead)
                        .isFalse();
            }
            meeting.arriveAndAwaitAdvance();
        } finally {
            meeting.forceTermination();
        }
    }

    /** Tells whether a call threw that must then have killed the communicator. */
    private boolean runScenario(Communicator world, boolean isVictim) {
        Scenario.Script script = scenario.prepare(world, isVictim);
        meeting.arriveAndAwaitAdvance();
        if (isVictim) {
            heap.watch(true);
        }
        meeting.arriveAndAwaitAdvance();
        boolean returned = returns(script.calls());
        if (isVictim) {
            heap.watch(false);
            while (heap.isFull()) {
                Rig.sleep(Duration.ofMillis(5));
            }
        }
        if (!returned && isVictim && scenario.rule == Rule.MAY_BE_REPEATED) {
            returned = returns(script.calls());
        }
        return !returned || !returns(script.check());
    }

    private static boolean returns(Runnable calls) {
        try {
            calls.run();
            return true;
        } catch (OutOfMemoryError | JcclException e) {
            return false;
        }
    }

    /** It is false if the communicator is dead, and throws if the data are wrong. */
    private static boolean isInStep(Communicator world) {
        byte[] next = {4, 2};
        try {
            assertThat(world.broadcastBytes(world.isMain() ? next : null, 0)).isEqualTo(next);
            assertThat(world.allReduceLong(100L << world.rank(), ReduceOp.SUM)).isEqualTo(300);
            return true;
        } catch (JcclException e) {
            return false;
        }
    }

    private static String frames(StackTraceElement[] stack) {
        StringBuilder text = new StringBuilder();
        Arrays.stream(stack)
                .filter(frame -> frame.getClassName().startsWith("io.jccl.")
                        && !frame.getMethodName().startsWith("alloc"))
                .limit(10)
                .forEach(frame -> text.append(" < " + frame.getFileName() + ":" + frame.getLineNumber()));
        return text.toString();
    }
}
