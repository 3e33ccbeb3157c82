package io.jccl.faults;

import static io.jccl.testing.Conditions.eventually;

import io.jccl.testing.Job;
import io.jccl.testing.Running;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;

/**
 * Machines for a job over TCP, whose ranks the test starts one by one. Ranks in different user namespaces cannot share memory,
 * and unlike a container's they keep their process ids. Two hosts also have a network namespace each.
 */
final class TcpHosts implements AutoCloseable {
    enum Layout {
        TWO_AND_TWO("aabb"),
        THREE_AND_ONE("aaab"),
        FIVE_MACHINES("abcde"),
        IPV6("aab");

        /** A letter for each rank's machine. */
        final String machines;

        Layout(String machines) {
            this.machines = machines;
        }
    }

    private static final String ONLY_IPV6 = """
            ip address flush dev net0
            ip address add fd77::$((HOST_INDEX + 1))/64 dev net0 nodad
            """;

    private static final String HOLD_NETWORK = """
            echo -n "$JCCL_TWO_HOSTS" >"$0/network.$HOST_INDEX"
            touch "$0/ready.$HOST_INDEX"
            until [ -e "$0/released" ]; do sleep 0.1; done
            """;

    private final Layout layout;
    private final Path folder;
    private final Map<Character, Running> users = new HashMap<>();
    private final Running network;

    /** Takes an empty folder. */
    TcpHosts(Layout layout, Path folder) {
        this.layout = layout;
        this.folder = folder;
        for (char machine : layout.machines.toCharArray()) {
            users.computeIfAbsent(machine, unused -> Job.command(
                            "sh",
                            "-c",
                            "touch \"$0\"; exec sleep 600",
                            folder.resolve("user." + machine).toString())
                    .under("unshare", "--user", "--map-root-user")
                    .start());
        }
        network = Job.command("sh", "-ec", (layout == Layout.IPV6 ? ONLY_IPV6 : "") + HOLD_NETWORK, folder.toString())
                .twoHosts("--each")
                .start();
        users.keySet().forEach(machine -> awaitFile("user." + machine));
        awaitFile("ready.0");
        awaitFile("ready.1");
    }

    /** Rank 0's. */
    String address() {
        return layout == Layout.IPV6 ? "fd77::1" : "10.77.0.1";
    }

    /** Puts a rank on its machine. Five machines take the two networks in turn. */
    Job place(int rank, Job job) {
        char machine = layout.machines.charAt(rank);
        try {
            String namespace = Files.readString(folder.resolve("network.0")) + ((machine - 'a') % 2 == 0 ? "-a" : "-b");
            return job.under(
                            "nsenter",
                            "--user",
                            "--preserve-credentials",
                            "--target",
                            String.valueOf(users.get(machine).process().pid()))
                    .under("nsenter", "--net=/run/netns/" + namespace)
                    .env("JCCL_TRANSPORT", "tcp")
                    .env("JCCL_SOCKET_IFNAME", "net0")
                    .env(
                            Victim.NEIGHBOURS,
                            String.valueOf(layout.machines
                                    .chars()
                                    .filter(other -> other == machine)
                                    .count()));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void close() throws IOException {
        users.values().forEach(Running::close);
        try (network) {
            Files.createFile(folder.resolve("released"));
            network.await().succeeded();
        }
    }

    private void awaitFile(String name) {
        eventually(name, () -> Files.exists(folder.resolve(name)));
    }
}
