package io.jccl;

/** What runs the collectives. Later releases may add constants. */
public enum BackendKind {
    /** NCCL when every rank has a GPU of its own and NCCL loads, otherwise the host. */
    AUTO,
    /** NCCL, on one GPU per rank. It never falls back. */
    NCCL,
    /** Shared memory within a machine, and MPI or TCP between machines. */
    HOST
}
