package io.jccl.faults;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.Communicator;
import io.jccl.Jccl;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ClosingOverTcpIT {
    @TempDir
    Path folder;

    /** Each rank has process IDs of its own, and so is a machine. A shell is their first process, which cannot be stopped. */
    @Tag("slow")
    @Test
    void closeWaitsForAStoppedPeerAsLongAsSetTimeoutSays() {
        Notes notes = new Notes(folder);
        try (Cluster cluster = Cluster.withoutLauncher(2, rank -> Cluster.program(Program.class, notes)
                .under(
                        "unshare",
                        "--pid",
                        "--fork",
                        "--mount-proc",
                        "--kill-child",
                        "sh",
                        "-c",
                        "\"$@\"; exit $?",
                        "sh")
                .env("JCCL_TIMEOUT", "20s"))) {
            cluster.await(0).succeeded();
        }

        assertThat(notes.between("closing", "closed")).isBetween(Duration.ofSeconds(1), Duration.ofSeconds(5));
    }

    static final class Program {
        public static void main(String[] arguments) {
            Notes notes = new Notes(Path.of(arguments[0]));
            Communicator world = Jccl.init();
            world.barrier();
            if (world.rank() == 1) {
                notes.write("stopping", "");
                Ranks.signal("STOP", ProcessHandle.current().pid());
                return;
            }
            notes.await("stopping");
            Ranks.sleep(1000);
            world.setTimeout(Duration.ofSeconds(1));
            notes.write("closing", "");
            world.close();
            notes.write("closed", "");
        }
    }
}
