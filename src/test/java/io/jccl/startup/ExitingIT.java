package io.jccl.startup;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.Communicator;
import io.jccl.Jccl;
import io.jccl.JcclException;
import io.jccl.Receipt;
import io.jccl.testing.Job;
import io.jccl.testing.Overlapped;
import io.jccl.testing.Proc;
import io.jccl.testing.Running;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Signals and shutdown hooks under {@code mpirun}. */
@Overlapped
class ExitingIT {
    /** The peer never ends by itself, so the job ends only if the signal ends its rank. */
    @Tag("slow")
    @ParameterizedTest
    @ValueSource(strings = {"working", "finalizing"})
    void sigtermEndsARankWhosePeerIsComputing(String state) {
        try (Running running = job(Terminated.class, state).start()) {
            String pattern = state + " as (\\d+)\n";
            String output =
                    running.awaitOutput(text -> !Jobs.find(pattern, text).isEmpty());
            long pid = Long.parseLong(Jobs.find(pattern, output).get(0));

            ProcessHandle.of(pid).orElseThrow().destroy();

            running.await().failed();
        }
    }

    @Tag("slow")
    @Test
    void systemExitStillWaitsForRankZero() {
        assertThat(job(ExitingEarly.class).run().succeeded()).isEqualTo("rank 1 is still there: true\n");
    }

    /** Hooks run side by side, so the call may come before JCCL's own hook or after it. */
    @ParameterizedTest
    @ValueSource(strings = {"before", "after"})
    void aCallInAShutdownHookThrowsAndTheLateRankFinishes(String order) {
        assertThat(job(BarrierInHook.class, order).run().succeeded().lines())
                .containsExactlyInAnyOrder("rank 0: RANK_LEFT", "rank 1 finished", "rank 1: RANK_LEFT");
    }

    @Test
    void aFuturesCallbackFinishesAfterMainHasEnded() {
        Job job = Job.main(LateCallback.class).env("JCCL_BACKEND", "host");
        assertThat(job.run().succeeded()).isEqualTo("saved\n");
    }

    /** The calls' deadline is far beyond the job's limit, so it cannot be what ends the job. */
    private static Job job(Class<?> main, String... arguments) {
        return Job.main(main, arguments).mpirun(2).env("JCCL_TIMEOUT", "1h").limit(Duration.ofSeconds(40));
    }

    private static void awaitThreadIn(String thread, String method) {
        while (Thread.getAllStackTraces().entrySet().stream()
                .filter(entry -> entry.getKey().getName().equals(thread))
                .flatMap(entry -> Arrays.stream(entry.getValue()))
                .noneMatch(frame -> frame.getMethodName().equals(method))) {
            LockSupport.parkNanos(10_000_000);
        }
    }

    static final class LateCallback {
        public static void main(String[] args) {
            Thread main = Thread.currentThread();
            Jccl.run(world -> {
                // The message is sent only once the callback is in place, so that this thread cannot be the one to run
                // it.
                Receipt message = world.mailbox().recvBytes(0, 0);
                CompletableFuture<Void> unused = message.toFuture().thenRun(() -> {
                    while (main.isAlive()) {
                        LockSupport.parkNanos(10_000_000);
                    }
                    LockSupport.parkNanos(500_000_000);
                    System.out.println("saved");
                });
                world.mailbox().sendBytes(new byte[1], 0, 0);
                message.await();
            });
        }
    }

    static final class Terminated {
        public static void main(String[] args) {
            Communicator world = Jccl.init();
            world.barrier();
            String line = args[0] + " as " + ProcessHandle.current().pid();
            if (world.isMain()) {
                LeavingIT.Waiting.forEver();
            } else if (args[0].equals("working")) {
                System.out.println(line);
                LeavingIT.Waiting.forEver();
            } else {
                Runtime.getRuntime().addShutdownHook(new Thread(() -> {
                    awaitThreadIn("jccl-exit", "finishAtExit");
                    System.out.println(line);
                }));
            }
        }
    }

    static final class ExitingEarly {
        public static void main(String[] args) throws InterruptedException {
            Communicator world = Jccl.init();
            byte[][] pids = world.allGatherBytes(ByteBuffer.allocate(Long.BYTES)
                    .putLong(ProcessHandle.current().pid())
                    .array());
            if (!world.isMain()) {
                System.exit(0);
            }
            Thread.sleep(1500);
            System.out.println("rank 1 is still there: "
                    + Proc.isRunning(ByteBuffer.wrap(pids[1]).getLong()));
        }
    }

    /** Rank 1's main ends late: by more than the second that mpirun leaves it once a rank has failed. */
    static final class BarrierInHook {
        public static void main(String[] args) throws InterruptedException {
            Communicator world = Jccl.init();
            boolean late = args[0].equals("after");
            Runtime.getRuntime().addShutdownHook(new Thread(() -> barrier(world, late)));
            if (!world.isMain()) {
                Thread.sleep(2500);
                System.out.println("rank 1 finished");
            }
        }

        private static void barrier(Communicator world, boolean late) {
            if (late) {
                LockSupport.parkNanos(500_000_000);
            }
            try {
                world.barrier();
                System.out.println("rank " + world.rank() + " passed");
            } catch (JcclException e) {
                System.out.println("rank " + world.rank() + ": " + e.reason());
            }
        }
    }
}
