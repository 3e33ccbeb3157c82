package io.jccl.internal.transport;

/** Where one rank of one communicator sends and receives. One sender's messages in one context arrive in order. */
public interface Endpoint {
    /** Keeps kinds of traffic apart, as MPI's contexts do: a receive matches only a send in the same one. */
    enum Context {
        COLLECTIVES,
        TRANSFERS
    }

    /** What another rank needs to reach an endpoint. */
    record Address(int rank, int port) {}

    Address address();

    /** Queues a send, which starts at the next {@link #poll}. */
    Operation send(Address to, Context context, long address, int bytes);

    /** Queues a receive of at most that many bytes, which starts at the next {@link #poll}. */
    Operation recv(Address from, Context context, long address, int bytes);

    /** The same as {@link Transport#poll}. */
    void poll();

    /** Gives up on unfinished operations. The transport may still touch their memory, so it must never be freed. */
    void abandon();

    boolean isAbandoned();

    void close();
}
