package io.jccl.internal.bootstrap.launcher;

import io.jccl.JcclException;
import io.jccl.internal.bootstrap.rendezvous.Launch;
import io.jccl.internal.bootstrap.rendezvous.RankAssignment;
import io.jccl.internal.bootstrap.rendezvous.StartupDeadline;
import io.jccl.internal.bootstrap.settings.Environment;
import io.jccl.internal.bootstrap.settings.Settings;
import io.jccl.internal.mpi.MpiChannel;
import io.jccl.internal.mpi.MpiRendezvous;
import io.jccl.internal.mpi.MpiRuntime;
import org.jspecify.annotations.Nullable;

/** Open MPI's {@code mpirun}, MPICH's, or {@code srun --mpi=pmix}. */
record MpiLauncher(RankAssignment place) implements Launcher {
    static @Nullable MpiLauncher detect(Environment environment) {
        if (environment.variable("OMPI_COMM_WORLD_SIZE") != null) {
            return new MpiLauncher(RankAssignment.read(
                    environment,
                    "OMPI_COMM_WORLD_RANK",
                    "OMPI_COMM_WORLD_SIZE",
                    "OMPI_COMM_WORLD_LOCAL_RANK",
                    "Open MPI's mpirun"));
        }
        boolean step = SlurmLauncher.isPresent(environment);
        // srun --mpi=pmi2 sets PMI_SIZE too, often by a site's default and with no MPI to match.
        if (environment.variable("PMI_SIZE") != null && (!step || environment.variable("MPI_LOCALNRANKS") != null)) {
            return new MpiLauncher(
                    RankAssignment.read(environment, "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPICH's mpirun"));
        }
        return step && environment.variable("PMIX_RANK") != null
                ? new MpiLauncher(new SlurmLauncher(environment).place())
                : null;
    }

    @Override
    public Launch open(Settings settings, StartupDeadline deadline) {
        return open(place, null, settings, deadline);
    }

    /** Opens the program's communicator, or else MPI's world, which must then agree with the place if there is one. */
    static Launch open(
            @Nullable RankAssignment place,
            @Nullable Object communicator,
            Settings settings,
            StartupDeadline deadline) {
        deadline.setPhase("starting MPI, which waits for every rank to start");
        try {
            return launch(
                    place,
                    communicator,
                    MpiRuntime.open(settings.mpi(), settings.mpiThreads(), communicator, deadline, deadline::noteIdle));
        } catch (JcclException e) {
            MpiRuntime.noteFailure();
            throw e;
        }
    }

    private static Launch launch(@Nullable RankAssignment place, @Nullable Object communicator, MpiChannel channel) {
        if (communicator == null
                && place != null
                && (channel.size() != place.size() || channel.rank() != place.rank())) {
            channel.release();
            throw new JcclException(place.source() + " made this process rank " + place.rank() + " of " + place.size()
                    + ", but it is rank " + channel.rank() + " of " + channel.size() + " in the world of "
                    + channel.description() + "; start the job with the launcher that belongs to that library");
        }
        return new Launch(
                new MpiRendezvous(channel),
                "MPI, through " + channel.description(),
                place == null ? -1 : place.localRank(),
                communicator == null,
                channel,
                null);
    }
}
