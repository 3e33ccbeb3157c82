package io.jccl.internal.bootstrap.settings;

/** The values of {@code JCCL_TRANSPORT}: what carries the host back end's data between machines. */
public enum TransportKind {
    /** MPI for a job that MPI started, and otherwise TCP. */
    AUTO,
    MPI,
    TCP
}
