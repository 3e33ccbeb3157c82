package example;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import io.jccl.Jccl;
import org.junit.jupiter.api.Test;

/** Ranks can be threads of one JVM, so a test needs no launcher. */
class HelloTest {
    @Test
    void everyRankGetsTheAverage() {
        Jccl.runThreads(4, world -> {
            float[] values = {world.rank(), 7};
            Hello.average(world, values);
            assertArrayEquals(new float[] {1.5f, 7}, values);
        });
    }
}
