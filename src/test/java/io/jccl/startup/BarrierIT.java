package io.jccl.startup;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.Jccl;
import io.jccl.testing.Job;
import io.jccl.testing.Overlapped;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** No rank leaves a barrier before all have entered. It takes three ranks: two broadcasts are a barrier for two. */
@Overlapped
class BarrierIT {
    @TempDir
    Path folder;

    @Test
    void holdsOnTheHost() {
        verify(latecomers("host").mpirun(3));
    }

    @Tag("slow")
    @Test
    void holdsAcrossTwoHosts() {
        verify(latecomers("host").twoHosts("aba"));
    }

    @Test
    void holdsOnEmulatedNccl() {
        verify(latecomers("nccl").mpirun(3).emulatedGpus(3));
    }

    private Job latecomers(String backend) {
        return Job.main(Latecomers.class, folder.toString()).env("JCCL_BACKEND", backend);
    }

    private static void verify(Job job) {
        assertThat(Jobs.find("(rank . left .*)", job.run().succeeded()))
                .hasSize(9)
                .allMatch(line -> line.contains("left after"));
    }

    /** Each rank in turn sleeps, creates a file and only then enters the barrier. */
    static final class Latecomers {
        public static void main(String[] args) {
            Jccl.run(world -> {
                // Connecting, in the first calls, makes ranks wait for each other and so would hide a fault.
                for (int i = 0; i < 5; i++) {
                    world.barrier();
                }
                for (int late = 0; late < world.size(); late++) {
                    Path proof = Path.of(args[0], "entered-" + late);
                    if (world.rank() == late) {
                        Thread.sleep(150);
                        Files.createFile(proof);
                    }
                    world.barrier();
                    String when = Files.exists(proof) ? "after" : "before";
                    System.out.println("rank " + world.rank() + " left " + when + " rank " + late + " entered");
                }
            });
        }
    }
}
