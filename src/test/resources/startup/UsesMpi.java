import io.jccl.Communicator;
import io.jccl.Jccl;
import io.jccl.Options;
import io.jccl.ReduceOp;
import mpi.Intracomm;
import mpi.MPI;
import mpi.MPIException;

/** Programs that use Open MPI's Java bindings themselves. They are compiled against the installed {@code mpi.jar}. */
public final class UsesMpi {
    public static void main(String[] args) throws MPIException {
        switch (args[0]) {
            case "own" -> ownMpi();
            case "part" -> part();
            default -> borrowedMpi();
        }
    }

    private static void ownMpi() throws MPIException {
        MPI.Init(new String[0]);
        for (int round = 0; round < 2; round++) {
            try (Communicator world = Jccl.init()) {
                report(world);
            }
        }
        MPI.COMM_WORLD.barrier();
        MPI.Finalize();
        try {
            Jccl.init().close();
        } catch (IllegalStateException e) {
            System.out.println("refused: " + e.getMessage());
        }
    }

    /** Ranks 2 and 1, in that order, make a job. Rank 0 never calls JCCL. */
    private static void part() throws MPIException {
        MPI.Init(new String[0]);
        int rank = MPI.COMM_WORLD.getRank();
        Intracomm part = MPI.COMM_WORLD.split(rank == 0 ? 0 : 1, -rank);
        if (rank != 0) {
            try (Communicator world = Jccl.init(Options.defaults().withMpiCommunicator(part))) {
                report(world);
            }
        }
        part.barrier();
        part.free();
        if (rank != 0) {
            try {
                Jccl.init(Options.defaults().withMpiCommunicator(part)).close();
            } catch (IllegalArgumentException e) {
                System.out.println("refused: " + e.getMessage());
            }
        }
        MPI.COMM_WORLD.barrier();
        MPI.Finalize();
    }

    /** JCCL starts MPI, and so must finalize it; mpirun fails a job that does not. */
    private static void borrowedMpi() throws MPIException {
        Jccl.run(UsesMpi::report);
        MPI.COMM_WORLD.barrier();
    }

    private static void report(Communicator world) throws MPIException {
        int mpiRank = MPI.COMM_WORLD.getRank();
        System.out.println("MPI rank " + mpiRank + " is " + world.rank() + " of " + world.size() + " on "
                + world.device() + ", sum " + world.allReduceLong(mpiRank + 1, ReduceOp.SUM));
    }
}
