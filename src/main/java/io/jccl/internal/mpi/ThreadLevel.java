package io.jccl.internal.mpi;

/** The level of thread support that JCCL asks for when it starts MPI: the values of {@code JCCL_MPI_THREADS}. */
public enum ThreadLevel {
    MULTIPLE,
    SERIALIZED
}
