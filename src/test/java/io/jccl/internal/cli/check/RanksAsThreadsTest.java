package io.jccl.internal.cli.check;

import static io.jccl.testing.Rig.freePort;
import static io.jccl.testing.Rig.threads;
import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.BackendKind;
import io.jccl.Communicator;
import io.jccl.Jccl;
import io.jccl.Options;
import io.jccl.internal.cli.common.CommandRunner;
import io.jccl.launch.MemoryStore;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The default command's job, with its ranks as threads of this JVM, as Spark's tasks are. */
class RanksAsThreadsTest {
    private static final Options HOST =
            Options.defaults().withBackend(BackendKind.HOST).withTimeout(Duration.ofMinutes(1));

    @Test
    void severalJobsPassAtOnceAndThenAgain(@TempDir Path folder) {
        MemoryStore store = new MemoryStore();
        List<Options> jobs = List.of(
                HOST.withStore(store),
                HOST.withStore(store.withPrefix("another job")),
                HOST.withInitMethod("tcp://127.0.0.1:" + freePort()),
                HOST.withInitMethod(folder.resolve("meeting place").toUri().toString()));
        List<List<Integer>> statuses = threads(jobs.size(), job -> {
            int size = 2 + job % 2;
            return threads(size, rank -> run(jobs.get(job), rank, size) + run(jobs.get(job), rank, size));
        });
        assertThat(statuses).allSatisfy(ofJob -> assertThat(ofJob).containsOnly(CommandRunner.GOOD));
        assertThat(store.isClosed()).isFalse();
    }

    private static int run(Options options, int rank, int size) {
        try (Communicator world = Jccl.init(options.withRank(rank, size))) {
            assertThat(List.of(world.rank(), world.size(), world.localRank())).containsExactly(rank, size, rank);
            return DefaultCommand.run(world);
        }
    }
}
