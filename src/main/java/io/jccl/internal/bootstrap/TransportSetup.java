package io.jccl.internal.bootstrap;

import io.jccl.JcclException.Reason;
import io.jccl.internal.bootstrap.settings.Settings;
import io.jccl.internal.bootstrap.settings.TransportKind;
import io.jccl.internal.job.Job;
import io.jccl.internal.job.JobFacts;
import io.jccl.internal.os.Durations;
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
    private static final long QUIET_NANOS = 3_000_000_000L;

    /** Enough for a healthy rank, which may be finishing the call before the one that failed. */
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
            job.whenClosed(() -> close(transport, job, settings.timeoutNanos()));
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

    /** A peer answers within milliseconds unless it is paused, and then it may still need what was sent to it. */
    private static void close(TcpTransport transport, Job job, long timeoutNanos) {
        try {
            if (job.hasWorldFailed()) {
                transport.drain(DRAIN_AFTER_FAILURE_NANOS);
                return;
            }
            long start = System.nanoTime();
            List<String> slow = transport.drain(Math.min(QUIET_NANOS, timeoutNanos));
            if (!slow.isEmpty() && timeoutNanos > QUIET_NANOS && !ExitCause.isSignal()) {
                // At the JVM's exit, its own hook may have shut logging down.
                System.err.println("JCCL: " + transport.self().name() + " is leaving, and waits up to "
                        + Durations.format(timeoutNanos) + " for " + String.join(", ", slow)
                        + " to read what it has sent");
            }
            while (!slow.isEmpty() && System.nanoTime() - start < timeoutNanos && !ExitCause.isSignal()) {
                slow = transport.drain(DRAIN_AFTER_FAILURE_NANOS);
            }
        } finally {
            transport.close(0);
        }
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
