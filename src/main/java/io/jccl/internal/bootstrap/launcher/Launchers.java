package io.jccl.internal.bootstrap.launcher;

import io.jccl.internal.bootstrap.launcher.InitMethod.Scheme;
import io.jccl.internal.bootstrap.rendezvous.Launch;
import io.jccl.internal.bootstrap.rendezvous.RankAssignment;
import io.jccl.internal.bootstrap.rendezvous.StartupDeadline;
import io.jccl.internal.bootstrap.rendezvous.StoreRendezvous;
import io.jccl.internal.bootstrap.settings.Choices;
import io.jccl.internal.bootstrap.settings.Environment;
import io.jccl.internal.bootstrap.settings.Settings;
import io.jccl.internal.os.Log;
import io.jccl.internal.spi.Rendezvous;
import io.jccl.store.FileStore;
import io.jccl.store.Store;
import org.jspecify.annotations.Nullable;

/**
 * Finds out what started this process, and opens the rendezvous that goes with it. Who this rank is and where the ranks
 * meet are separate questions: {@code Options} or the URL may answer either, and the launcher answers the rest.
 */
public final class Launchers {
    private Launchers() {}

    public static Launch open(Choices choices, Settings settings, Environment environment, StartupDeadline deadline) {
        InitMethod method = settings.initMethod() == null ? null : InitMethod.parse(settings.initMethod());
        refuseConflicts(choices, method);
        RankAssignment chosen = choices.rank() >= 0
                ? new RankAssignment(choices.rank(), choices.size(), -1, "Options.withRank")
                : method == null ? null : method.place();
        Store store = choices.store();
        if (choices.mpiCommunicator() != null || (store == null && method != null && method.scheme() == Scheme.MPI)) {
            Launcher launcher = MpiLauncher.detect(environment);
            launcher = launcher != null ? launcher : detect(environment);
            RankAssignment place = choices.rank() >= 0 ? chosen : launcher == null ? null : launcher.place();
            return MpiLauncher.open(place, choices.mpiCommunicator(), settings, deadline);
        }
        Launcher launcher = chosen == null ? detect(environment) : null;
        RankAssignment place = launcher == null ? chosen : launcher.place();
        if (place == null) {
            if (store != null || method != null) {
                throw new IllegalArgumentException("no launcher has numbered this rank; set RANK and WORLD_SIZE, "
                        + "call Options.withRank, or end the URL with ?rank=R&world_size=N");
            }
            return Launch.alone(new RankAssignment(0, 1, -1, "no launcher"));
        }
        if (launcher != null && store == null && method == null) {
            return launcher.open(settings, deadline);
        }
        if (place.size() == 1) {
            return Launch.alone(place);
        }
        if (store != null) {
            return through(
                    new StoreRendezvous(store, () -> {}, place).callRoll(deadline), "the program's store", place);
        }
        if (method != null && method.file() != null) {
            Store file = FileStore.open(method.file());
            return through(new StoreRendezvous(file, file::close, place).callRoll(deadline), method.file(), place);
        }
        TorchLauncher torch = new TorchLauncher(environment);
        return method != null && method.endpoint() != null
                ? torch.at(method.endpoint()).open(place, launcher != null, deadline)
                : torch.open(place, launcher != null, deadline);
    }

    /** Launchers run inside each other, and variables are inherited, so the likeliest to be innermost comes first. */
    static @Nullable Launcher detect(Environment environment) {
        if (TorchLauncher.isPresent(environment)) {
            warnOfLoneCopies(environment);
            return new TorchLauncher(environment);
        }
        Launcher mpi = MpiLauncher.detect(environment);
        if (mpi != null) {
            return mpi;
        }
        if (AdaptDlLauncher.isPresent(environment)) {
            return new AdaptDlLauncher(environment);
        }
        if (SlurmLauncher.isPresent(environment)) {
            return new SlurmLauncher(environment);
        }
        return TorchLauncher.isHalfPresent(environment) ? new TorchLauncher(environment) : null;
    }

    /** Images and shells often carry {@code RANK=0 WORLD_SIZE=1}, which would quietly undo {@code mpirun -np N}. */
    private static void warnOfLoneCopies(Environment environment) {
        TorchLauncher inner = new TorchLauncher(environment);
        Launcher outer = inner.isBareVariables() && inner.place().size() == 1 ? MpiLauncher.detect(environment) : null;
        if (outer != null && outer.place().size() > 1 && outer.place().rank() == 0) {
            Log.warning("WORLD_SIZE=1 makes each of the " + outer.place().size() + " processes of "
                    + outer.place().source() + " a job of its own; to run them as one, unset RANK and WORLD_SIZE");
        }
    }

    private static Launch through(Rendezvous rendezvous, Object store, RankAssignment place) {
        return new Launch(rendezvous, place.source() + ", through " + store, place.localRank(), false, null, null);
    }

    /** {@code Options} wins over the settings, but must not contradict itself. */
    private static void refuseConflicts(Choices choices, @Nullable InitMethod method) {
        boolean ownMethod = choices.initMethod() != null && method != null;
        if (choices.store() != null && ownMethod) {
            throw new IllegalArgumentException("withStore and withInitMethod both say where the ranks meet; use one");
        }
        boolean otherWay = choices.store() != null
                || choices.rank() >= 0
                || (choices.initMethod() != null && method != null && method.scheme() != Scheme.MPI);
        if (choices.mpiCommunicator() != null && otherWay) {
            throw new IllegalArgumentException("withMpiCommunicator numbers the ranks and brings them together; "
                    + "it cannot be used with withRank, withStore or an init method other than mpi://");
        }
    }
}
