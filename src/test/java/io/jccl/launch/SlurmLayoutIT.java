package io.jccl.launch;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.testing.Job;
import io.jccl.testing.Overlapped;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A step's variables on two hosts. The nodes of the tests' real Slurm share one network, so any address reaches rank 0. */
@Tag("slow")
@Overlapped
class SlurmLayoutIT {
    private static final String AS_TASK = """
            export SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=3 SLURM_STEP_NODELIST=host-a,host-b \
              SLURM_PROCID=$OMPI_COMM_WORLD_RANK SLURM_LOCALID=$OMPI_COMM_WORLD_LOCAL_RANK SLURMD_NODENAME=$(hostname)
            unset ${!OMPI_@} ${!PMIX_@}
            exec "$@"
            """;

    @Test
    void rankZeroMayBeOnTheSecondNode(@TempDir Path folder) throws IOException {
        Path hosts = Files.writeString(folder.resolve("hosts"), "10.77.0.1 host-a\n10.77.0.2 host-b\n");
        Job job = Job.main(Programs.class, "sum")
                .jvm("-Djdk.net.hosts.file=" + hosts)
                .under("bash", "-c", AS_TASK, "bash");
        assertThat(job.twoHosts("bab").run().succeeded())
                .contains("rank 1 of 3 has 6 on HOST at 10.77.0.2 by srun, through the store at host-a:");
    }
}
