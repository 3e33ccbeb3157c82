package io.jccl.bench.driver;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Where a job's ranks run.
 *
 * @param launcher the command that the ranks' own is appended to
 * @param environment what it needs beyond {@link Programs}' settings
 */
record Placement(int ranks, List<String> launcher, Map<String, String> environment) {
    /** Two ranks under Open MPI, each bound to a core. */
    static Placement pair() {
        return new Placement(2, List.of("mpirun", "-np", "2", "--map-by", "core", "--bind-to", "core"), Map.of());
    }

    /** The same under MPICH. Whichever network layer it was built on gets shared memory and loopback alone. */
    static Placement mpichPair() {
        String launcher =
                Path.of(System.getProperty("bench.mpich"), "bin/mpiexec.hydra").toString();
        return new Placement(
                2,
                List.of(launcher, "-launcher", "fork", "-iface", "lo", "-np", "2", "-bind-to", "core"),
                Map.of("UCX_TLS", "self,sm", "UCX_NET_DEVICES", "lo", "FI_PROVIDER", "tcp", "FI_TCP_IFACE", "lo"));
    }

    /** Intel MPI exists only for x86-64. */
    static boolean hasIntelMpi() {
        return !System.getProperty("bench.intelmpi").isEmpty();
    }

    /**
     * The same under Intel MPI, on shared memory. Its launcher opens sockets, so it gets a network of its own that has
     * only loopback.
     */
    static Placement intelPair() {
        String home = System.getProperty("bench.intelmpi");
        String network = "ip link set lo up; ip address add 127.0.0.2/8 dev lo; hostname localhost; exec \"$@\"";
        List<String> launcher =
                new ArrayList<>(List.of("unshare", "--map-root-user", "--net", "--uts", "sh", "-ec", network, "sh"));
        launcher.addAll(List.of(home + "/bin/mpiexec.hydra", "-bootstrap", "fork", "-np", "2"));
        return new Placement(
                2,
                launcher,
                Map.of(
                        "I_MPI_ROOT",
                        home,
                        "I_MPI_FABRICS",
                        "shm",
                        "I_MPI_PIN_DOMAIN",
                        "core",
                        "I_MPI_PIN_ORDER",
                        "compact"));
    }

    /** Unbound ranks, as a program with threads of its own would be started. */
    static Placement unbound(int ranks) {
        return new Placement(
                ranks,
                List.of("mpirun", "-np", String.valueOf(ranks), "--oversubscribe", "--bind-to", "none"),
                Map.of());
    }

    /** Ranks that share two cores. Open MPI is told to yield, as it would by itself on a machine with no more. */
    static Placement crowded(int ranks) {
        return unbound(ranks).onTwoCores().with(Map.of("OMPI_MCA_mpi_yield_when_idle", "1"));
    }

    /** As many ranks on each of two network namespaces, all on two cores. */
    static Placement twoHosts(int each) {
        return new Placement(
                        2 * each,
                        List.of(Programs.ROOT.resolve("mpi-launch/two-hosts").toString(), each + "+" + each),
                        Map.of("JCCL_SOCKET_IFNAME", "net0", "NCCL_SOCKET_IFNAME", "net0"))
                .onTwoCores();
    }

    Placement with(Map<String, String> more) {
        Map<String, String> all = new HashMap<>(environment);
        all.putAll(more);
        return new Placement(ranks, launcher, all);
    }

    private Placement onTwoCores() {
        Stream<String> taskset = Stream.of("taskset", "--cpu-list", firstTwoCores());
        return new Placement(ranks, Stream.concat(taskset, launcher.stream()).toList(), environment);
    }

    private static String firstTwoCores() {
        try (Stream<String> status = Files.lines(Path.of("/proc/self/status"))) {
            return status.filter(line -> line.startsWith("Cpus_allowed_list:"))
                    .flatMap(line -> Stream.of(line.replaceAll("^\\S+\\s+", "").split(",", -1)))
                    .map(range -> range.split("-", -1))
                    .flatMapToInt(ends ->
                            IntStream.rangeClosed(Integer.parseInt(ends[0]), Integer.parseInt(ends[ends.length - 1])))
                    .limit(2)
                    .mapToObj(String::valueOf)
                    .collect(Collectors.joining(","));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
