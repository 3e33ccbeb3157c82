package example;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import io.jccl.Communicator;
import io.jccl.Jccl;
import io.jccl.Options;
import io.jccl.store.FileStore;
import io.jccl.store.Store;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Ranks can be threads of one JVM, so a test needs no launcher. */
class HelloTest {
    private static final int RANKS = 4;

    @Test
    void everyRankGetsTheAverage(@TempDir Path folder) throws Exception {
        ExecutorService threads = Executors.newFixedThreadPool(RANKS);
        try (Store store = FileStore.open(folder.resolve("store"))) {
            Options options = Options.defaults().withStore(store).withTimeout(Duration.ofSeconds(60));
            List<Future<float[]>> results = new ArrayList<>();
            for (int rank = 0; rank < RANKS; rank++) {
                Options ofRank = options.withRank(rank, RANKS);
                results.add(threads.submit(() -> averageOfRanks(ofRank)));
            }
            for (Future<float[]> result : results) {
                assertArrayEquals(new float[] {1.5f, 7}, result.get());
            }
        } finally {
            threads.shutdownNow();
        }
    }

    private static float[] averageOfRanks(Options options) {
        // Jccl.run would exit the JVM on a failure; init leaves that to JUnit.
        try (Communicator world = Jccl.init(options)) {
            float[] values = {world.rank(), 7};
            Hello.average(world, values);
            return values;
        }
    }
}
