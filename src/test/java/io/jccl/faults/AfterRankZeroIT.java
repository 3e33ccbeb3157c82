package io.jccl.faults;

import static io.jccl.testing.Conditions.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.Communicator;
import io.jccl.DeviceBuffer;
import io.jccl.Jccl;
import io.jccl.testing.Outcome;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Three processes without a launcher, of which rank 0 is the first to finish. */
class AfterRankZeroIT {
    @TempDir
    Path folder;

    @Test
    void aRankThatDiesWhileRankZeroIsExitingIsNamedAtOnce() {
        Notes notes = run(1, 300);

        assertThat(notes.text("told")).startsWith("rank 1 (" + Cluster.HOST + ") died");
        assertThat(notes.between("halting", "told")).isLessThan(Duration.ofSeconds(2));
    }

    @Tag("slow")
    @Test
    void aRankZeroThatHaltsAfterItsCloseFailsNobody() {
        assertThat(run(0, 300).text("told")).isEqualTo(Ranks.RETURNED);
    }

    @Tag("slow")
    @Test
    void rankZeroOutstaysItsTimeoutForRanksThatAnswer() {
        assertThat(run(1, 3000).text("told")).startsWith("rank 1 (" + Cluster.HOST + ") died");
    }

    private Notes run(int halting, int busyMillis) {
        Notes notes = new Notes(folder);
        try (Cluster cluster =
                Cluster.withoutLauncher(3, rank -> Cluster.program(Program.class, notes, halting, busyMillis)
                        .env("JCCL_TIMEOUT", "20s"))) {
            List<Outcome> outcomes = cluster.awaitAll();
            outcomes.forEach(Outcome::succeeded);
        }
        return notes;
    }

    static final class Program {
        public static void main(String[] arguments) {
            Notes notes = new Notes(Path.of(arguments[0]));
            int halting = Integer.parseInt(arguments[1]);
            Ranks.getReady(notes);
            Communicator world = Jccl.init();
            DeviceBuffer value = DeviceBuffer.wrap(new int[1]);
            if (world.rank() == 0) {
                world.setTimeout(Duration.ofSeconds(1));
                if (halting == 0) {
                    world.close();
                    Ranks.sleep(100);
                    Runtime.getRuntime().halt(0);
                }
                Runtime.getRuntime().addShutdownHook(new Thread(() -> notes.write("exiting", "")));
            } else if (world.rank() == 1) {
                eventually("rank 0 to end", () -> notes.has("exiting") || Cluster.hasEnded(notes, 0));
                Ranks.sleep(Integer.parseInt(arguments[2]));
                if (halting == 1) {
                    notes.write("halting", "");
                    Runtime.getRuntime().halt(0);
                }
                world.send(value, 2);
            } else {
                notes.write("told", Ranks.failureOf(() -> world.recv(value, 1)));
            }
        }
    }
}
