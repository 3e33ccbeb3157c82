package io.jccl.internal.bootstrap;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.Communicator;
import io.jccl.store.FileStore;
import io.jccl.store.Store;
import io.jccl.testing.Job;
import io.jccl.testing.Overlapped;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Overlapped
class GangJobIT {
    @Test
    void tasksOnTwoHostsMeetAtTheAddressThatTheSchedulerKnows(@TempDir Path folder) {
        Job job = Job.main(Task.class, folder.resolve("store").toString()).twoHosts("--each");
        assertThat(job.run().succeeded().lines()).containsExactly("[0, 1]", "[0, 1]");
    }

    /** A file stands in for the scheduler's message. */
    record Task(int rank, Store store) implements GangJob.Gang {
        public static void main(String[] args) {
            try (Store store = FileStore.open(Path.of(args[0]));
                    Communicator world = GangJob.join(new Task(Integer.parseInt(System.getenv("HOST_INDEX")), store))) {
                System.out.println(Arrays.toString(world.allGatherLong(world.rank())));
            }
        }

        @Override
        public String description() {
            return "the test";
        }

        @Override
        public List<String> hosts() {
            return List.of("10.77.0.1", "10.77.0.2");
        }

        @Override
        public int device() {
            return -1;
        }

        @Override
        public String broadcast(String text) {
            if (rank == 0) {
                store.set("invitation", text.getBytes(StandardCharsets.UTF_8));
            }
            return new String(store.get("invitation", Duration.ofMinutes(1)), StandardCharsets.UTF_8);
        }
    }
}
