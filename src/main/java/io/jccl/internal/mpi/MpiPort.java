package io.jccl.internal.mpi;

/** One communicator's share of an {@link MpiChannel}. A message is addressed to its receiver's MPI rank and port. */
public final class MpiPort {
    /** The tag for messages inside collectives. */
    public static final int COLLECTIVES = 0;

    /** The tag for sends and receives, which a group may run beside a collective. */
    public static final int TRANSFERS = 1;

    static final int TAGS = 2;

    /** Where a rank receives. */
    public record Address(int mpiRank, int port) {}

    private final MpiChannel channel;
    private final int port;
    private volatile boolean abandoned;

    MpiPort(MpiChannel channel, int port) {
        this.channel = channel;
        this.port = port;
    }

    public Address address() {
        return new Address(channel.rank(), port);
    }

    /** Queues a send, which starts at the next {@link #poll}. */
    public QueuedRequest send(Address to, int tag, long address, int bytes) {
        return channel.queue(this, comm -> comm.startSend(address, bytes, to.mpiRank(), to.port() * TAGS + tag));
    }

    /** Queues a receive of at most that many bytes, which starts at the next {@link #poll}. */
    public QueuedRequest recv(Address from, int tag, long address, int bytes) {
        return channel.queue(this, comm -> comm.startRecv(address, bytes, from.mpiRank(), port * TAGS + tag));
    }

    /** Advances every operation of this process, if this thread may call MPI. */
    public void poll() {
        channel.poll();
    }

    /** Gives up on unfinished operations. MPI may still touch their memory, so it must never be freed. */
    public void abandon() {
        abandoned = true;
    }

    public boolean isAbandoned() {
        return abandoned;
    }

    public void close() {
        if (!abandoned) {
            channel.reusePort(port);
            channel.release();
        }
    }
}
