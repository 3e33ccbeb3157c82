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

/** Ranks on two hosts that were told to meet where they cannot. */
@Tag("slow")
@Overlapped
class WrongAddressIT {
    private static final String REMEDY = " on every rank to an address of rank 0's machine";

    @TempDir
    Path folder;

    @Test
    void rankZeroAloneIsToldLocalhost() throws IOException {
        assertThat(errors("masters=(localhost 10.77.0.1); export RANK=$rank WORLD_SIZE=2 MASTER_ADDR=${masters[rank]}"))
                .containsPattern("rank 0 .*Rank 0 was given localhost, so it listens on loopback only.*" + REMEDY)
                .containsPattern("rank 1 .*or localhost, which makes it listen on loopback only.*" + REMEDY);
    }

    @Test
    void theMasterIsTheOtherMachine() throws IOException {
        assertThat(errors("masters=(10.77.0.2 localhost); export RANK=$rank WORLD_SIZE=2 MASTER_ADDR=${masters[rank]}"))
                .containsPattern("rank 0 .*at 10.77.0.2, which is not an address of its machine.*" + REMEDY)
                .containsPattern("rank 1 .*localhost, which is its own machine.*" + REMEDY);
    }

    @Test
    void slurmsNodeNamesDoNotResolve() throws IOException {
        assertThat(errors(
                        "export SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=2 SLURM_PROCID=$rank SLURM_LOCALID=0 "
                                + "SLURM_STEP_NODELIST='n[0-1]' SLURMD_NODENAME=n$rank"))
                .containsPattern("rank 0 .*knows no host named n0; set MASTER_ADDR" + REMEDY)
                .containsPattern("rank 1 .*knows no host named n0; set MASTER_ADDR" + REMEDY);
    }

    /** Here mpirun only starts the processes. It must not see one fail, or it would end the other. */
    private String errors(String exports) throws IOException {
        Path hosts = Files.writeString(folder.resolve("hosts"), "127.0.0.1 localhost\n");
        String script = "rank=$OMPI_COMM_WORLD_RANK; unset ${!OMPI_@} ${!PMIX_@}; " + exports + "; ! \"$@\"";
        return Job.main(Programs.class, "sum")
                .jvm("-Djdk.net.hosts.file=" + hosts, "-Djccl.timeout=3s")
                .under("env", "MASTER_PORT=4000", "bash", "-c", script, "bash")
                .twoHosts("1+1")
                .run()
                .succeeded();
    }
}
