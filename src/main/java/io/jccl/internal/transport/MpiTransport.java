package io.jccl.internal.transport;

import io.jccl.JcclException;
import io.jccl.internal.cuda.Address;
import io.jccl.internal.mpi.MpiChannel;
import io.jccl.internal.mpi.QueuedRequest;
import java.util.BitSet;

/** The transport over MPI. An endpoint's port is a few tags of JCCL's one MPI communicator, so a split needs no MPI call. */
public final class MpiTransport implements Transport {
    private static final int TAGS_PER_PORT = Endpoint.Context.values().length;

    /** Every MPI has at least 32,768 tags. */
    private static final int MAX_PORTS = 32_768 / TAGS_PER_PORT;

    private final MpiChannel channel;
    private final BitSet ports = new BitSet();
    private final int[] generations = new int[MAX_PORTS];
    private int nextPort;

    /** A channel may have only one transport. */
    public MpiTransport(MpiChannel channel) {
        this.channel = channel;
    }

    /** Ports go round, so that most jobs never use one twice. */
    @Override
    public synchronized Endpoint openEndpoint() {
        int port = ports.nextClearBit(nextPort) < MAX_PORTS ? ports.nextClearBit(nextPort) : ports.nextClearBit(0);
        if (port >= MAX_PORTS) {
            throw new JcclException(
                    "this rank has " + MAX_PORTS + " open or failed communicators that span machines, which is all"
                            + " that MPI's tags allow; close some");
        }
        ports.set(port);
        nextPort = port + 1;
        channel.retain();
        return new MpiEndpoint(new Endpoint.Address(channel.rank(), port, generations[port]++));
    }

    @Override
    public void poll() {
        channel.poll();
    }

    @Override
    public boolean allowsAnyThread() {
        return channel.allowsAnyThread();
    }

    @Override
    public boolean isBusy() {
        return channel.isBusy();
    }

    @Override
    public boolean concernsThisThread() {
        return channel.concernsThisThread();
    }

    private synchronized void reuse(int port) {
        ports.clear(port);
    }

    /** A collective receives all that it sends, but a program's last messages and a mailbox's goodbye may go unreceived. */
    private void keepForUnreceived(Endpoint.Context context) {
        if (context == Endpoint.Context.POINT_TO_POINT) {
            channel.keep();
        }
    }

    @SuppressWarnings("EnumOrdinal") // Tags pass only between ranks of one version, which start-up checks.
    private static int tag(Endpoint.Address receiver, Endpoint.Context context) {
        return receiver.port() * TAGS_PER_PORT + context.ordinal();
    }

    private final class MpiEndpoint implements Endpoint {
        private final Address self;
        private volatile boolean abandoned;

        MpiEndpoint(Address self) {
            this.self = self;
        }

        @Override
        public Address address() {
            return self;
        }

        @Override
        public Operation send(Address to, Context context, long address, int bytes) {
            keepForUnreceived(context);
            return channel.send(address, bytes, to.rank(), tag(to, context), this::isAbandoned)::isDone;
        }

        @Override
        public Operation recv(Address from, Context context, long address, int bytes) {
            keepForUnreceived(context);
            QueuedRequest request = channel.recv(address, bytes, from.rank(), tag(self, context), this::isAbandoned);
            return new Operation() {
                @Override
                public boolean isDone() {
                    return request.isDone();
                }

                @Override
                public void cancel() {
                    request.cancel();
                }
            };
        }

        @Override
        public void poll() {
            channel.poll();
        }

        @Override
        public void abandon() {
            abandoned = true;
        }

        @Override
        public boolean isAbandoned() {
            return abandoned;
        }

        /** An abandoned receive is still posted, and would take the next owner's message. */
        @Override
        public void close() {
            if (!abandoned) {
                reuse(self.port());
                channel.release();
            }
        }
    }
}
