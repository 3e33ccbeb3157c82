package io.jccl.launch;

import io.jccl.testing.Job;
import java.time.Duration;

/** The real torchrun, with an agent on each of two hosts, and no MPI. */
public final class Torchrun {
    private Torchrun() {}

    public static Job onTwoHosts(Job job, int ranksPerHost) {
        return withAgents(job, "--nnodes=2 --nproc-per-node=" + ranksPerHost);
    }

    /** One rank on each host. If host-b's fails, its agent is killed too, and the job may go on without that host. */
    public static Job onTwoHostsOfWhichOneMayBeLost(Job job) {
        job.under("sh", "-c", "\"$@\" || { [ $HOST_INDEX = 0 ] || kill -KILL $PPID; exit 1; }", "rank");
        return withAgents(job, "--nnodes=1:2 --nproc-per-node=1");
    }

    /** The agents meet by c10d, on host-a. No name resolves, so they are given addresses. */
    private static Job withAgents(Job job, String sizes) {
        String agent = "exec \"$0\" " + sizes + " --max-restarts=1 --rdzv-backend=c10d --rdzv-endpoint=10.77.0.1:29400"
                + " --rdzv-conf=is_host=$((HOST_INDEX == 0)) --local-addr=$HOST_ADDRESS --no-python \"$@\"";
        return job.under("sh", "-c", agent, Peers.file("pytorch", "bin/torchrun"))
                .twoHosts("--each")
                .limit(Duration.ofMinutes(10));
    }
}
