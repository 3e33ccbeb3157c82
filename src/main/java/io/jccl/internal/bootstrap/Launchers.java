package io.jccl.internal.bootstrap;

import io.jccl.internal.bootstrap.Environment.Value;
import io.jccl.internal.mpi.MpiChannel;
import io.jccl.internal.mpi.MpiRendezvous;
import io.jccl.internal.mpi.MpiRuntime;

/** Finds out what started this process, and opens the rendezvous that goes with it. */
final class Launchers {
    private Launchers() {}

    static Launch open(Choices choices, Settings settings, Environment environment, StartupDeadline deadline) {
        if (choices.mpiCommunicator() == null && environment.variable("OMPI_COMM_WORLD_SIZE") == null) {
            return new Launch(new Alone(), "no launcher", -1, false, null, null);
        }
        deadline.setPhase("starting MPI, which waits for every rank to start");
        MpiChannel channel = MpiRuntime.open(settings.mpi(), choices.mpiCommunicator(), deadline);
        Value localRank = environment.variable("OMPI_COMM_WORLD_LOCAL_RANK");
        return new Launch(
                new MpiRendezvous(channel),
                "MPI, through " + channel.description(),
                localRank == null ? -1 : Integer.parseInt(localRank.text()),
                choices.mpiCommunicator() == null,
                channel,
                null);
    }
}
