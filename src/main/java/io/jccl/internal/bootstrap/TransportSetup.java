package io.jccl.internal.bootstrap;

import io.jccl.JcclException.Reason;
import io.jccl.internal.bootstrap.settings.Settings;
import io.jccl.internal.bootstrap.settings.TransportKind;
import io.jccl.internal.job.Job;
import io.jccl.internal.job.JobFacts;
import io.jccl.internal.spi.Agreement;
import io.jccl.internal.spi.Deadline;
import io.jccl.internal.spi.Failure;
import io.jccl.internal.spi.Wire;
import io.jccl.internal.transport.Transport;
import io.jccl.internal.transport.tcp.TcpPeer;
import io.jccl.internal.transport.tcp.TcpTransport;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.DatagramChannel;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** Chooses and builds what carries the host back end's data between machines. */
final class TransportSetup {
    private static final long MAX_CONNECT_NANOS = 10_000_000_000L;
    private static final long DRAIN_NANOS = 3_000_000_000L;

    /** Enough for a healthy rank, which may need what was sent on a communicator that has not failed. */
    private static final long DRAIN_AFTER_FAILURE_NANOS = 200_000_000;

    private TransportSetup() {}

    /**
     * Every rank reaches the same choice, or the same error. It is {@code MPI} or {@code TCP}, which one rank may ask for on behalf
     * of all.
     */
    static TransportKind choose(List<Profile> profiles, boolean startedByMpi) {
        int chooser = 0;
        for (int rank = 0; rank < profiles.size(); rank++) {
            TransportKind sofar = profiles.get(chooser).transport();
            TransportKind theirs = profiles.get(rank).transport();
            if (sofar == TransportKind.AUTO) {
                chooser = rank;
            } else if (theirs != TransportKind.AUTO && theirs != sofar) {
                String text = "JCCL_TRANSPORT is " + sofar + " on rank " + chooser + " ("
                        + profiles.get(chooser).host() + ") but " + theirs + " on rank " + rank + " ("
                        + profiles.get(rank).host() + "); all ranks must use one";
                throw Failure.of(Reason.MISMATCH, text, chooser, rank).toException();
            }
        }
        TransportKind wanted = profiles.get(chooser).transport();
        return wanted != TransportKind.AUTO ? wanted : startedByMpi ? TransportKind.MPI : TransportKind.TCP;
    }

    /** Has every rank listen and tell the others where. The transport ends with the job. */
    static Transport openTcp(Job job, Settings settings, ConnectionInfo info, Agreement agreement, Deadline deadline) {
        JobFacts facts = job.facts();
        AtomicReference<TcpTransport> opened = new AtomicReference<>();
        List<byte[]> offers = agreement.gather(deadline, () -> {
            TcpTransport transport = new TcpTransport(
                    facts.rank(),
                    facts.hosts().size(),
                    facts.name(facts.rank()),
                    facts.rank() == 0 ? info.address() : ownAddress(settings, info.address()),
                    info.secret(),
                    Math.min(MAX_CONNECT_NANOS, settings.timeoutNanos() / 2));
            job.whenClosed(() -> transport.close(job.hasFailed() ? DRAIN_AFTER_FAILURE_NANOS : DRAIN_NANOS));
            opened.set(transport);
            Wire.Writer out = new Wire.Writer();
            transport.self().write(out);
            return out.toBytes();
        });
        TcpTransport transport = Objects.requireNonNull(opened.get());
        transport.start(offers.stream()
                .map(offer -> TcpPeer.read(new Wire.Reader(offer)))
                .toList());
        return transport;
    }

    /** Unless the user has chosen an interface, it is the one that leads to rank 0. */
    private static InetAddress ownAddress(Settings settings, InetAddress rankZero) {
        if (rankZero.isLoopbackAddress()) {
            return rankZero;
        }
        return Interfaces.ofThisMachine()
                .forOtherMachines(settings.interfaces(), addressTowards(rankZero))
                .address();
    }

    /** Connecting a datagram socket only consults the routing table, and sends nothing. Null means that there is no route. */
    private static @Nullable InetAddress addressTowards(InetAddress other) {
        try (DatagramChannel probe = DatagramChannel.open()) {
            return ((InetSocketAddress)
                            probe.connect(new InetSocketAddress(other, 1)).getLocalAddress())
                    .getAddress();
        } catch (IOException e) {
            return null;
        }
    }
}
