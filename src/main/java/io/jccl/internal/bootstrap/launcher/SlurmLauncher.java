package io.jccl.internal.bootstrap.launcher;

import io.jccl.internal.bootstrap.rendezvous.Endpoint;
import io.jccl.internal.bootstrap.rendezvous.Launch;
import io.jccl.internal.bootstrap.rendezvous.RankAssignment;
import io.jccl.internal.bootstrap.rendezvous.StartupDeadline;
import io.jccl.internal.bootstrap.rendezvous.TcpMeeting;
import io.jccl.internal.bootstrap.settings.Environment;
import io.jccl.internal.bootstrap.settings.Environment.Value;
import io.jccl.internal.bootstrap.settings.Settings;

/** A step of {@code srun}. A batch script's shell has a task's variables too, but is no step. */
record SlurmLauncher(Environment environment) implements Launcher {
    /** Slurm numbers its batch, external and interactive steps from here. */
    private static final long FIRST_SPECIAL_STEP = 0xffff_fff0L;

    /** The range lies below the ports that Linux hands to outgoing connections, and below Kubernetes' node ports. */
    private static final int FIRST_PORT = 20_000;

    private static final int PORTS = 9_000;

    /** Prime to {@link #PORTS}, and large enough to keep the steps of neighbouring jobs apart. */
    private static final int PORTS_PER_JOB = 101;

    static boolean isPresent(Environment environment) {
        Value step = environment.variable("SLURM_STEP_ID");
        return step != null
                && environment.variable("SLURM_STEP_NUM_TASKS") != null
                && Environment.natural(step.text()) < FIRST_SPECIAL_STEP;
    }

    @Override
    public RankAssignment place() {
        return RankAssignment.read(environment, "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", "srun");
    }

    @Override
    public Launch open(Settings settings, StartupDeadline deadline) {
        RankAssignment place = place();
        return place.size() == 1 ? Launch.alone(place) : meeting().open(place, true, deadline);
    }

    /** The prefix keeps out the ranks of another step that drew the same port. */
    TcpMeeting meeting() {
        int job = id("SLURM_JOB_ID");
        int step = id("SLURM_STEP_ID");
        Value port = environment.variable("MASTER_PORT");
        int drawn = FIRST_PORT + (int) (((long) job * PORTS_PER_JOB + step) % PORTS);
        return new TcpMeeting(
                new Endpoint(master(), port != null ? Endpoint.port(port) : drawn), false, "step_" + job + "." + step);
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
