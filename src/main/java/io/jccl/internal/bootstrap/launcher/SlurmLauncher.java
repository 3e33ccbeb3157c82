package io.jccl.internal.bootstrap.launcher;

import io.jccl.internal.bootstrap.rendezvous.Endpoint;
import io.jccl.internal.bootstrap.rendezvous.Launch;
import io.jccl.internal.bootstrap.rendezvous.RankAssignment;
import io.jccl.internal.bootstrap.rendezvous.RedirectedMeeting;
import io.jccl.internal.bootstrap.rendezvous.StartupDeadline;
import io.jccl.internal.bootstrap.rendezvous.TcpMeeting;
import io.jccl.internal.bootstrap.settings.Environment;
import io.jccl.internal.bootstrap.settings.Environment.Value;
import io.jccl.internal.bootstrap.settings.Settings;

/** A step of {@code srun}. A batch script and an interactive shell have a task's variables too, but run alone. */
record SlurmLauncher(Environment environment) implements Launcher {
    /** Slurm numbers its batch, external and interactive steps from here. */
    private static final long FIRST_SPECIAL_STEP = 0xffff_fff0L;

    /** The range lies below the ports that Linux hands to outgoing connections, and below Kubernetes' node ports. */
    private static final int FIRST_PORT = 20_000;

    private static final int PORTS = 9_000;

    /** Prime to {@link #PORTS}, and large enough to keep the steps of neighbouring jobs apart. */
    private static final int PORTS_PER_JOB = 101;

    private static final String PMIX_PREFIX = "slurm.pmix.";

    static boolean hasStepVariables(Environment environment) {
        return environment.has("SLURM_STEP_ID") && environment.has("SLURM_STEP_NUM_TASKS");
    }

    static boolean isPresent(Environment environment) {
        return hasStepVariables(environment)
                && Environment.natural(environment
                                .required("SLURM_STEP_ID", "a number")
                                .text())
                        < FIRST_SPECIAL_STEP
                && !isTypedIntoShell(environment);
    }

    /**
     * Under {@code srun --pty bash}, only task 0 has a terminal, and the other tasks' shells end at once. The variable is
     * not proof: {@code srun --pty java} has it too, and so does any step that is started from that shell.
     */
    private static boolean isTypedIntoShell(Environment environment) {
        return environment.has("SLURM_PTY_PORT") && InteractiveShell.isAmong(environment.ancestors());
    }

    @Override
    public RankAssignment place() {
        return RankAssignment.read(environment, "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", "srun");
    }

    @Override
    public Launch open(Settings settings, StartupDeadline deadline) {
        RankAssignment place = place();
        if (place.size() == 1) {
            return Launch.alone(place);
        }
        TcpMeeting meeting = meeting();
        Value node = environment.variable("SLURMD_NODENAME");
        Value nodes = environment.variable("SLURM_STEP_NODELIST");
        String first = nodes == null ? null : NodeList.firstHost(nodes);
        if (node == null || place.localRank() < 0 || !meeting.endpoint().host().equals(first)) {
            return meeting.open(place, true, deadline);
        }
        // The list is sorted, so under -m arbitrary, or in a heterogeneous step, rank 0 may be on any of its nodes.
        boolean servesFirst = node.text().equals(first) && place.localRank() == 0;
        return new RedirectedMeeting(meeting, servesFirst, Endpoint.host(node)).open(place, deadline);
    }

    /** Whether this step has a PMIx server. A step without one inherits the variables of the step that started it. */
    boolean hasPmix() {
        Value namespace = environment.variable("PMIX_NAMESPACE");
        return environment.has("PMIX_RANK")
                && (namespace == null
                        || !namespace.text().startsWith(PMIX_PREFIX)
                        || namespace.text().equals(PMIX_PREFIX + id("SLURM_JOB_ID") + "." + id("SLURM_STEP_ID")));
    }

    /** The prefix keeps out the ranks of another step that drew the same port. */
    TcpMeeting meeting() {
        int job = id("SLURM_JOB_ID");
        int step = id("SLURM_STEP_ID");
        Value port = environment.variable("MASTER_PORT");
        int drawn = FIRST_PORT + (int) (((long) job * PORTS_PER_JOB + step) % PORTS);
        Endpoint endpoint = new Endpoint(master(), port != null ? Endpoint.port(port) : drawn);
        boolean oneNode = !environment.has("MASTER_ADDR") && endpoint.isLoopback();
        return new TcpMeeting(endpoint, false, "step_" + job + "." + step, oneNode ? null : "MASTER_ADDR");
    }

    private String master() {
        Value chosen = environment.variable("MASTER_ADDR");
        if (chosen != null) {
            return Endpoint.host(chosen);
        }
        Value nodes = environment.required("SLURM_STEP_NODELIST", "the step's node list");
        String first = NodeList.firstHost(nodes);
        return first.equals(nodes.text()) ? Endpoint.LOOPBACK : first;
    }

    private int id(String name) {
        return environment.required(name, "a number").number(0, Integer.MAX_VALUE, "a number");
    }
}
