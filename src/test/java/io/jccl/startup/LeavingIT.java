package io.jccl.startup;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.Communicator;
import io.jccl.DataType;
import io.jccl.Jccl;
import io.jccl.ReduceOp;
import io.jccl.testing.Job;
import io.jccl.testing.Overlapped;
import io.jccl.testing.Running;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** How jobs end under {@code mpirun}. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
@Overlapped
class LeavingIT {
    private static final String TRACE = "IllegalStateException: the solver diverged";

    /** It only waits, so it runs beside the other tests, and its own comes last. */
    private static Running lingering;

    enum Exit {
        THROW,
        THROW_PAST_A_LIVE_THREAD,
        THROW_IN_RUN,
        SYSTEM_EXIT
    }

    @BeforeAll
    static void startLingering() {
        lingering = Job.main(Lingering.class).mpirun(2).start();
    }

    @AfterAll
    static void stopLingering() {
        lingering.close();
    }

    @Test
    @Order(Integer.MAX_VALUE)
    void rank0MayWorkOnLongAfterTheOthersHaveFinished() {
        assertThat(lingering.await().succeeded()).isEqualTo("the result is 3\n");
    }

    @ParameterizedTest
    @EnumSource
    void aRankThatLeavesEndsAJobThatWaitsForIt(Exit exit) {
        String output = deserting(exit).env("JCCL_BACKEND", "host").run().failed();

        assertThat(output).contains(exit == Exit.SYSTEM_EXIT ? "rank 1 exits" : TRACE);
        assertThat(output).doesNotContain("passed the barrier");
    }

    @Tag("slow")
    @Test
    void aRankThatThrowsEndsAJobThatWaitsForItOnEmulatedNccl() {
        Job job = deserting(Exit.THROW).emulatedGpus(2).env("JCCL_BACKEND", "nccl");
        assertThat(job.run().failed()).contains(TRACE).doesNotContain("passed the barrier");
    }

    @Tag("slow")
    @Test
    void killingEveryRankLeavesNoFileAndNoMemory(@TempDir Path folder) throws IOException {
        // One folder stands in for all the places where a file might be put. Open MPI is kept from putting its own
        // there.
        Job job = Job.main(Waiting.class)
                .jvm("-Djava.io.tmpdir=" + folder, "-Duser.home=" + folder)
                .under("env", "--chdir", folder.toString());
        job = Jobs.after("", job).mpirun(2).env("OMPI_MCA_btl", "self,tcp").env("JCCL_BACKEND", "host");
        List<String> shared = new ArrayList<>();
        List<ProcessHandle> ranks = new ArrayList<>();

        try (Running running = Jobs.isolated("--mount", "mount --bind " + folder + " /dev/shm", job)
                .start()) {
            String pid = "waiting as (\\d+)\n";
            for (String each : Jobs.find(
                    pid, running.awaitOutput(text -> Jobs.find(pid, text).size() == 2))) {
                shared.addAll(Jobs.find("rw-s .*? (/.*jccl.*)", Files.readString(Path.of("/proc", each, "maps"))));
                ranks.add(ProcessHandle.of(Long.parseLong(each)).orElseThrow());
            }
            assertThat(ranks.stream().flatMap(ProcessHandle::children))
                    .as("processes that would outlive the ranks")
                    .isEmpty();
            ranks.forEach(ProcessHandle::destroyForcibly);
            running.await().failed();
        }

        // The kernel frees these with their last user, and has no name by which a new one could open them.
        assertThat(shared).isNotEmpty().allMatch(name -> name.startsWith("/memfd:"));
        try (Stream<Path> left = Files.list(folder)) {
            assertThat(left).isEmpty();
        }
    }

    /** The calls' deadline is far beyond the job's limit, so it cannot be what ends the job. */
    private static Job deserting(Exit exit) {
        return Job.main(Deserting.class, exit.name())
                .mpirun(2)
                .env("JCCL_TIMEOUT", "1h")
                .limit(Duration.ofSeconds(45));
    }

    /** Rank 1 leaves while rank 0 is in a barrier. */
    static final class Deserting {
        public static void main(String[] args) throws InterruptedException {
            Exit exit = Exit.valueOf(args[0]);
            if (exit == Exit.THROW_IN_RUN) {
                Jccl.run(world -> work(world, exit));
                return;
            }
            try (Communicator world = Jccl.init()) {
                work(world, exit);
            }
        }

        private static void work(Communicator world, Exit exit) throws InterruptedException {
            world.barrier();
            if (world.rank() == 0) {
                world.barrier();
                System.out.println("passed the barrier");
                return;
            }
            Thread.sleep(100);
            if (exit == Exit.SYSTEM_EXIT) {
                System.out.println("rank 1 exits");
                System.exit(3);
            }
            if (exit == Exit.THROW_PAST_A_LIVE_THREAD) {
                new Thread(Waiting::forEver).start();
            }
            throw new IllegalStateException("the solver diverged");
        }
    }

    static final class Lingering {
        public static void main(String[] args) throws InterruptedException {
            long result;
            try (Communicator world = Jccl.init()) {
                result = world.allReduceLong(world.rank() + 1, ReduceOp.SUM);
                if (!world.isMain()) {
                    return;
                }
            }
            Thread.sleep(10_000);
            System.out.println("the result is " + result);
        }
    }

    static final class Waiting {
        public static void main(String[] args) {
            Jccl.run(world -> {
                world.allReduce(world.allocate(DataType.FLOAT32, 1 << 20), ReduceOp.SUM);
                System.out.println("waiting as " + ProcessHandle.current().pid());
                forEver();
            });
        }

        static void forEver() {
            while (true) {
                LockSupport.park();
            }
        }
    }
}
