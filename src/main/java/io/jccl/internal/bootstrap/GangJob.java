package io.jccl.internal.bootstrap;

import io.jccl.Communicator;
import io.jccl.JcclException;
import io.jccl.internal.bootstrap.launcher.Launchers;
import io.jccl.internal.bootstrap.rendezvous.Interfaces;
import io.jccl.internal.bootstrap.rendezvous.Launch;
import io.jccl.internal.bootstrap.rendezvous.LinkRendezvous;
import io.jccl.internal.bootstrap.rendezvous.RankAssignment;
import io.jccl.internal.bootstrap.rendezvous.StartupDeadline;
import io.jccl.internal.bootstrap.settings.Choices;
import io.jccl.internal.bootstrap.settings.Environment;
import io.jccl.internal.bootstrap.settings.Settings;
import io.jccl.internal.os.Host;
import io.jccl.internal.socket.Greeting;
import io.jccl.internal.spi.BlockingCallRunner;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.util.HexFormat;
import java.util.List;

/**
 * The launcher behind {@code jccl-spark}, for tasks that a scheduler has started together. The scheduler carries one message, an
 * invitation with rank 0's address and a random key, and only those who have it can join.
 *
 * <p>It ignores launchers' variables, and never exits the JVM, which belongs to the scheduler.
 */
public final class GangJob {
    /** What one task knows of its gang. */
    public interface Gang {
        /** The scheduler's name for the tasks, for people. */
        String description();

        int rank();

        /** For each rank, the name or address at which the scheduler reaches it. */
        List<String> hosts();

        /** The CUDA ordinal of this task's GPU, or -1 if it was given none. */
        int device();

        /** Returns rank 0's text on every rank. It is called once at most, on a thread that is left behind if time runs out. */
        String broadcast(String text);
    }

    private record Invitation(InetSocketAddress address, String hexKey) {
        byte[] key() {
            return HexFormat.of().parseHex(hexKey);
        }

        String encode() {
            // An IPv6 scope names an interface of this machine only.
            String host = address.getAddress().getHostAddress().replaceFirst("%.*", "");
            return host + " " + address.getPort() + " " + hexKey;
        }

        static Invitation decode(String text) {
            String[] words = text.split(" ", -1);
            return new Invitation(new InetSocketAddress(words[0], Integer.parseInt(words[1])), words[2]);
        }
    }

    private static final long MAX_CONNECT_MILLIS = 30_000;

    private GangJob() {}

    public static Communicator join(Gang gang) {
        Choices choices = new Choices(null, null, gang.device(), null, -1, -1, null, null);
        Settings settings = Settings.resolve(choices, Environment.ofProcess());
        return Bootstrap.join(choices, settings, deadline -> open(gang, settings, deadline), () -> {});
    }

    private static Launch open(Gang gang, Settings settings, StartupDeadline deadline) {
        int size = gang.hosts().size();
        if (size == 1) {
            return Launch.alone(new RankAssignment(0, 1, -1, gang.description()));
        }
        Launchers.requireLinux("a job of " + size + " tasks (" + gang.description() + ")");
        deadline.setRank(gang.rank());
        LinkRendezvous rendezvous = new LinkRendezvous(gang.rank(), size);
        try {
            String mine = gang.rank() == 0
                    ? invite(gang, settings, rendezvous, deadline).encode()
                    : "";
            deadline.setPhase("waiting for all " + size + " tasks of " + gang.description() + " to start");
            Invitation invitation =
                    Invitation.decode(BlockingCallRunner.call("invitation", deadline, () -> gang.broadcast(mine)));
            if (gang.rank() != 0) {
                connect(invitation, rendezvous, deadline);
            }
            return new Launch(
                    rendezvous,
                    gang.description(),
                    -1,
                    false,
                    null,
                    invitation.address().getAddress());
        } catch (RuntimeException | Error e) {
            rendezvous.close();
            throw e;
        }
    }

    private static Invitation invite(
            Gang gang, Settings settings, LinkRendezvous rendezvous, StartupDeadline deadline) {
        deadline.setPhase("opening a port for the other ranks");
        InetAddress address = BlockingCallRunner.call("resolve", deadline, () -> ownAddress(gang.hosts(), settings));
        byte[] key = Host.randomBytes(Greeting.SECRET_BYTES);
        try {
            return new Invitation(
                    new InetSocketAddress(address, rendezvous.listen(address, key)),
                    HexFormat.of().formatHex(key));
        } catch (IOException e) {
            throw deadline.explain(new JcclException("cannot listen at " + address.getHostAddress() + ": " + e, e));
        }
    }

    private static InetAddress ownAddress(List<String> hosts, Settings settings) throws UnknownHostException {
        if (hosts.stream().allMatch(hosts.get(0)::equals)) {
            return InetAddress.getLoopbackAddress();
        }
        return Interfaces.ofThisMachine()
                .forOtherMachines(settings.interfaces(), InetAddress.getByName(hosts.get(0)))
                .address();
    }

    private static void connect(Invitation invitation, LinkRendezvous rendezvous, StartupDeadline deadline) {
        InetSocketAddress address = invitation.address();
        deadline.setPhase("connecting to rank 0 at " + address.getHostString() + " port " + address.getPort(), 0);
        int millis = (int) Math.max(1, Math.min(MAX_CONNECT_MILLIS, deadline.remainingNanos() / 1_000_000));
        try {
            rendezvous.connect(address, invitation.key(), millis);
        } catch (IOException e) {
            throw deadline.explain(
                    new JcclException(e + "; check the firewall, or choose an interface with JCCL_SOCKET_IFNAME", e));
        }
    }
}
