package io.jccl.internal.bootstrap.launcher;

import io.jccl.internal.bootstrap.rendezvous.Endpoint;
import io.jccl.internal.bootstrap.rendezvous.Launch;
import io.jccl.internal.bootstrap.rendezvous.RankAssignment;
import io.jccl.internal.bootstrap.rendezvous.StartupDeadline;
import io.jccl.internal.bootstrap.rendezvous.TcpMeeting;
import io.jccl.internal.bootstrap.settings.Environment;
import io.jccl.internal.bootstrap.settings.Environment.Value;
import io.jccl.internal.bootstrap.settings.Settings;

/** {@code torchrun}, {@code Jccl.spawn}, or whatever else sets {@code RANK}, {@code MASTER_ADDR} and their kin. */
public record TorchLauncher(Environment environment) implements Launcher {
    /** Set by {@code Jccl.spawn}, which serves its children's store. */
    public static final String SPAWNED = "JCCL_SPAWNED";

    static boolean isPresent(Environment environment) {
        return environment.variable("RANK") != null && environment.variable("WORLD_SIZE") != null;
    }

    /** Whether there is half a pair, which would otherwise turn a job into lone copies. */
    static boolean isHalfPresent(Environment environment) {
        Value rank = environment.variable("RANK");
        Value size = environment.variable("WORLD_SIZE");
        return rank != null || (size != null && !size.text().equals("1"));
    }

    @Override
    public RankAssignment place() {
        String source = environment.variable(SPAWNED) != null
                ? "Jccl.spawn"
                : hasAgentStore() ? "torchrun" : "RANK and WORLD_SIZE";
        return RankAssignment.read(environment, "RANK", "WORLD_SIZE", "LOCAL_RANK", source);
    }

    @Override
    public Launch open(Settings settings, StartupDeadline deadline) {
        return open(place(), true, deadline);
    }

    /** Meets at {@code MASTER_ADDR}, whoever numbered the ranks. */
    Launch open(RankAssignment place, boolean ownsProcesses, StartupDeadline deadline) {
        if (place.size() == 1) {
            return Launch.alone(place);
        }
        Endpoint master = new Endpoint(
                Endpoint.host(environment.required("MASTER_ADDR", Endpoint.HOST)),
                Endpoint.port(environment.required("MASTER_PORT", Endpoint.PORT)));
        return at(master).open(place, ownsProcesses, deadline);
    }

    /** A launcher that serves a store holds {@code MASTER_PORT} itself, and keeps its keys across restarts. */
    TcpMeeting at(Endpoint endpoint) {
        Value port = environment.variable("MASTER_PORT");
        boolean served = (hasAgentStore() || environment.variable(SPAWNED) != null)
                && port != null
                && Environment.natural(port.text()) == endpoint.port();
        Value restarts = environment.variable("TORCHELASTIC_RESTART_COUNT");
        return new TcpMeeting(endpoint, served, "attempt_" + (served && restarts != null ? restarts.text() : "0"));
    }

    /** Whether neither {@code torchrun} nor {@code Jccl.spawn} has left its mark. */
    boolean isBareVariables() {
        return environment.variable(SPAWNED) == null && environment.variable("TORCHELASTIC_RUN_ID") == null;
    }

    private boolean hasAgentStore() {
        Value flag = environment.variable("TORCHELASTIC_USE_AGENT_STORE");
        return flag != null && flag.text().equalsIgnoreCase("true");
    }
}
