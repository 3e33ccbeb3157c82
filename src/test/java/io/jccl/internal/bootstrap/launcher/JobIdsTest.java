package io.jccl.internal.bootstrap.launcher;

import static io.jccl.internal.bootstrap.rendezvous.Exchanges.verify;
import static io.jccl.testing.Rig.freePort;
import static io.jccl.testing.Rig.inThread;
import static io.jccl.testing.Rig.result;
import static io.jccl.testing.Rig.threads;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import io.jccl.store.FileStore;
import io.jccl.store.Store;
import io.jccl.store.TcpStore;
import io.jccl.testing.Conditions;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Ranks of two jobs that were given one port or file. */
class JobIdsTest {
    private static final String MASTER = " MASTER_ADDR=127.0.0.1 MASTER_PORT=$P";
    private static final String SCRIPT = "RANK=$R WORLD_SIZE=2" + MASTER;
    private static final String STEP = "SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_PROCID=$R SLURM_STEP_NUM_TASKS=2" + MASTER;
    private static final String PARTS = " SLURM_JOB_ID_HET_GROUP_0=7 SLURM_JOB_ID_HET_GROUP_1=8";
    private static final Map<String, String> LAUNCHES = Map.of(
            "srun", STEP,
            "srun, het", STEP + PARTS,
            "srun, env://", STEP + " JCCL_INIT_METHOD=env://",
            "srun, file://", STEP + " JCCL_INIT_METHOD=file://$F",
            "srun, RANK", STEP + " " + SCRIPT,
            "script", SCRIPT,
            "URL", "JCCL_INIT_METHOD=tcp://127.0.0.1:$P?rank=$R&world_size=2",
            "torchrun", SCRIPT + " TORCHELASTIC_RUN_ID=a TORCHELASTIC_USE_AGENT_STORE=True",
            "torchrun, no agent", SCRIPT + " TORCHELASTIC_RUN_ID=a TORCHELASTIC_USE_AGENT_STORE=False",
            "AdaptDL",
                    "ADAPTDL_REPLICA_RANK=$R ADAPTDL_NUM_REPLICAS=2 ADAPTDL_MASTER_PORT=$P ADAPTDL_JOB_ID=team/a"
                            + " ADAPTDL_NUM_RESTARTS=0");

    private final int port = freePort();
    private @Nullable Store agentStore;

    @TempDir
    Path folder;

    @AfterEach
    void closeStore() {
        if (agentStore != null) {
            agentStore.close();
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            srun               |                | SLURM_JOB_ID=8           | SLURM_JOB_ID is 8 and not 7
            srun               |                | SLURM_STEP_ID=1          | SLURM_STEP_ID is 1 and not 0
            srun               |                | SLURM_RESTART_COUNT=1    | SLURM_RESTART_COUNT is 1 and not 0
            srun               |                | RANK=1 WORLD_SIZE=2      | launcher is a script or program and not srun
            srun, het          |                | SLURM_JOB_ID=9           | SLURM_JOB_ID is 9 and not 7
            srun, env://       |                | SLURM_JOB_ID=8           | SLURM_JOB_ID is 8 and not 7
            srun, file://      |                | SLURM_JOB_ID=8           | SLURM_JOB_ID is 8 and not 7
            srun, RANK         |                | SLURM_JOB_ID=8           | SLURM_JOB_ID is 8 and not 7
            srun, RANK         |                | SLURM_STEP_ID=1          | SLURM_STEP_ID is 1 and not 0
            script             | SLURM_JOB_ID=7 | SLURM_JOB_ID=8           | SLURM_JOB_ID is 8 and not 7
            URL                | SLURM_JOB_ID=7 | SLURM_JOB_ID=8           | SLURM_JOB_ID is 8 and not 7
            torchrun           |                | TORCHELASTIC_RUN_ID=b    | TORCHELASTIC_RUN_ID is b and not a
            torchrun           | SLURM_JOB_ID=7 | SLURM_JOB_ID=8           | SLURM_JOB_ID is 8 and not 7
            torchrun, no agent |                | TORCHELASTIC_RUN_ID=b    | TORCHELASTIC_RUN_ID is b and not a
            AdaptDL            |                | ADAPTDL_JOB_ID=team/b    | ADAPTDL_JOB_ID is team/b and not team/a
            AdaptDL            |                | ADAPTDL_NUM_RESTARTS=1   | ADAPTDL_NUM_RESTARTS is 1 and not 0
            """)
    void aRankOfAnotherJobIsRefusedAndTheJobGoesOn(String launch, String job, String stray, String difference) {
        serveIfTorchrun(launch);
        Future<Integer> zero = inThread(() -> run(launch, 0, job));

        assertThatThrownBy(() -> run(launch, 1, stray))
                .hasMessageContaining("it belongs to another job, as its " + difference)
                .isInstanceOfSatisfying(
                        JcclException.class, e -> assertThat(e.reason()).isEqualTo(Reason.MISMATCH));

        assertThat(run(launch, 1, job)).isOne();
        result(zero);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            srun, het | SLURM_JOB_ID=7                      | SLURM_JOB_ID=8
            srun      | SLURM_JOB_ID=7 JCCL_JOB_KEY=k       | SLURM_JOB_ID=8 SLURM_STEP_ID=3 JCCL_JOB_KEY=k
            torchrun  | TORCHELASTIC_RESTART_COUNT=0        | TORCHELASTIC_RESTART_COUNT=2
            torchrun  | JCCL_JOB_KEY=k                      | TORCHELASTIC_RUN_ID=b JCCL_JOB_KEY=k
            AdaptDL   | JCCL_JOB_KEY=k                      | ADAPTDL_JOB_ID=team/b JCCL_JOB_KEY=k
            script    | SLURM_JOB_ID=7                      |
            script    | SLURM_JOB_ID=7 SLURM_STEP_NUM_TASKS=1 SLURM_STEP_ID=0 \
                      | SLURM_JOB_ID=7 SLURM_STEP_NUM_TASKS=1 SLURM_STEP_ID=1
            """)
    void ranksOfOneJobMeetThoughTheirVariablesDiffer(String launch, String zero, String one) {
        serveIfTorchrun(launch);
        assertThat(threads(2, rank -> run(launch, rank, rank == 0 ? zero : one)))
                .containsExactly(0, 1);
    }

    @Test
    void ranksOfTwoJobsDoNotMeetThroughARankZeroThatHasNoId() {
        Future<Integer> zero = inThread(() -> run("script", 0, "WORLD_SIZE=3"));
        Future<Integer> one = inThread(() -> run("script", 1, "WORLD_SIZE=3 SLURM_JOB_ID=7"));
        Future<Integer> two = inThread(() -> run("script", 2, "WORLD_SIZE=3 SLURM_JOB_ID=8"));
        Conditions.eventually("a refusal", () -> one.isDone() || two.isDone());
        int refused = one.isDone() ? 1 : 2;

        assertThatThrownBy(() -> result(refused == 1 ? one : two)).hasMessageContaining("another job");
        run("script", refused, "WORLD_SIZE=3");
        result(zero);
    }

    @Test
    void anotherJobsRankZeroInTheSameFileDoesNotLeadThisJobsRanksAstray() {
        try (Store file = FileStore.open(folder.resolve("store"))) {
            Future<Integer> zero = inThread(() -> run("srun, file://", 0, ""));
            byte[] first = file.get("jccl/address", Duration.ofMinutes(1));
            Future<Integer> otherZero = inThread(() -> run("srun, file://", 0, "SLURM_JOB_ID=8"));
            Conditions.eventually(
                    "the other job's address", () -> !Arrays.equals(first, file.get("jccl/address", Duration.ZERO)));

            run("srun, file://", 1, "");
            result(zero);
            run("srun, file://", 1, "SLURM_JOB_ID=8");
            result(otherZero);
        }
    }

    private void serveIfTorchrun(String launch) {
        if (launch.equals("torchrun")) {
            agentStore = TcpStore.serve(new InetSocketAddress(InetAddress.getLoopbackAddress(), port));
        }
    }

    private int run(String launch, int rank, @Nullable String changes) {
        String variables = (LAUNCHES.get(launch) + " " + (changes == null ? "" : changes))
                .replace("$R", String.valueOf(rank))
                .replace("$P", String.valueOf(port))
                .replace("$F", folder + "/store");
        return verify(FakeProcess.open(variables).rendezvous(), 1);
    }
}
