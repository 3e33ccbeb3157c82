package io.jccl.bench.rank;

import mpi.MPI;
import mpi.MPIException;

/** {@link JcclStartup} on the bare Java bindings. */
public final class BindingsStartup {
    private BindingsStartup() {}

    public static void main(String[] args) throws MPIException {
        MPI.Init(args);
        MPI.COMM_WORLD.barrier();
        MPI.Finalize();
    }
}
