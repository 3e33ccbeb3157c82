package io.jccl;

import io.jccl.store.Store;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Immutable choices for {@link Jccl#init(Options)}. What is chosen here wins over the system properties, which win over
 * the environment.
 */
public final class Options {
    private static final Options DEFAULTS = new Options(null, null, -1, null, -1, -1, null, null);

    final @Nullable BackendKind backend;
    final @Nullable Duration timeout;
    final int device;
    final @Nullable String initMethod;
    final int rank;
    final int size;
    final @Nullable Store store;
    final @Nullable Object mpiCommunicator;

    private Options(
            @Nullable BackendKind backend,
            @Nullable Duration timeout,
            int device,
            @Nullable String initMethod,
            int rank,
            int size,
            @Nullable Store store,
            @Nullable Object mpiCommunicator) {
        this.backend = backend;
        this.timeout = timeout;
        this.device = device;
        this.initMethod = initMethod;
        this.rank = rank;
        this.size = size;
        this.store = store;
        this.mpiCommunicator = mpiCommunicator;
    }

    /** {@return options that leave every choice to the settings and the launcher} */
    public static Options defaults() {
        return DEFAULTS;
    }

    /**
     * Chooses the back end, in place of {@code JCCL_BACKEND}.
     *
     * @param backend the same on every rank
     * @return the changed copy
     */
    public Options withBackend(BackendKind backend) {
        require(backend != null, "withBackend: backend is null; it must be AUTO, NCCL or HOST");
        return new Options(backend, timeout, device, initMethod, rank, size, store, mpiCommunicator);
    }

    /**
     * Sets how long start-up, and each call, may wait for other ranks, in place of {@code JCCL_TIMEOUT}.
     *
     * @param timeout more than zero
     * @return the changed copy
     */
    public Options withTimeout(Duration timeout) {
        require(
                timeout != null && timeout.compareTo(Duration.ZERO) > 0,
                "withTimeout: timeout is " + timeout + "; it must be more than zero");
        return new Options(backend, timeout, device, initMethod, rank, size, store, mpiCommunicator);
    }

    /**
     * Chooses this rank's GPU, in place of the one with its local rank's number.
     *
     * @param ordinal the CUDA ordinal
     * @return the changed copy
     */
    public Options withDevice(int ordinal) {
        require(ordinal >= 0, "withDevice: ordinal is " + ordinal + "; it must be 0 or more");
        return new Options(backend, timeout, ordinal, initMethod, rank, size, store, mpiCommunicator);
    }

    /**
     * Chooses how the ranks find each other, in place of {@code JCCL_INIT_METHOD}.
     *
     * @param initMethod {@code mpi://}, {@code env://}, {@code tcp://host:port} or {@code file:///path}
     * @return the changed copy
     */
    public Options withInitMethod(String initMethod) {
        require(initMethod != null, "withInitMethod: initMethod is null; it must be a URL such as env://");
        return new Options(backend, timeout, device, initMethod, rank, size, store, mpiCommunicator);
    }

    /**
     * Gives the rank and the size, for a job that no launcher numbers.
     *
     * @param rank this rank's number, from 0
     * @param size the number of ranks
     * @return the changed copy
     */
    public Options withRank(int rank, int size) {
        require(size >= 1, "withRank: size is " + size + "; it must be 1 or more");
        require(rank >= 0 && rank < size, "withRank: rank is " + rank + "; it must be from 0 to " + (size - 1));
        return new Options(backend, timeout, device, initMethod, rank, size, store, mpiCommunicator);
    }

    /**
     * Makes the ranks find each other through a store. JCCL writes only rank 0's address there, and never closes it.
     *
     * @param store one that all ranks reach
     * @return the changed copy
     */
    public Options withStore(Store store) {
        require(store != null, "withStore: store is null; it must be a Store that all ranks reach");
        return new Options(backend, timeout, device, initMethod, rank, size, store, mpiCommunicator);
    }

    /**
     * Makes the job of an MPI communicator's members alone, under its ranks. JCCL talks on a duplicate of it.
     *
     * @param communicator the program's own {@code mpi.Intracomm}
     * @return the changed copy
     */
    public Options withMpiCommunicator(Object communicator) {
        require(communicator != null, "withMpiCommunicator: communicator is null; it must be an mpi.Intracomm");
        Class<?> type = communicator.getClass();
        while (type != null && !type.getName().equals("mpi.Intracomm")) {
            type = type.getSuperclass();
        }
        require(
                type != null,
                "withMpiCommunicator: communicator is a "
                        + communicator.getClass().getName() + "; it must be an mpi.Intracomm");
        return new Options(backend, timeout, device, initMethod, rank, size, store, communicator);
    }

    private static void require(boolean condition, String message) {
        if (!condition) {
            throw new IllegalArgumentException(message);
        }
    }
}
