package io.jccl.contract;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.BackendKind;
import io.jccl.testing.Job;
import java.lang.reflect.Modifier;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.junit.platform.commons.support.ReflectionSupport;
import org.junit.platform.engine.discovery.ClassNameFilter;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.TagFilter;
import org.junit.platform.launcher.TestPlan;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/**
 * Starts the contract suite on each back end and each way of spreading ranks over machines.
 *
 * <p>On the host, the ranks are threads of one JVM where processes are not the point, because every JVM has to load and
 * compile the suite anew. On NCCL they are processes. Some tests call {@code cudaMallocHost} and the like, which wait for
 * every kernel in the process, and so would wait for another rank's call.
 *
 * <p>No other job runs beside these. They wait by yielding, thousands of times, and another job would make each wait long.
 */
@Tag("contract")
final class ContractIT {
    /** Gives a host the interface {@code six0}, whose only address is IPv6. MPI keeps to {@code net0}. */
    private static final String IPV6_INTERFACE = """
            [[ -n $JCCL_TWO_HOSTS ]]
            here=$((OMPI_COMM_WORLD_RANK + 1)) there=$((2 - OMPI_COMM_WORLD_RANK))
            ip link add six0 type veth peer name veth0
            ip address add fd77:$here::1/64 dev six0 nodad
            ip address add fd77::$here/64 dev net0 nodad
            ip link set veth0 up
            ip link set six0 up
            ip route add fd77:$there::/64 via fd77::$there
            until [[ $(ip link show six0) == *"state UP"* && -z $(ip address show net0 tentative) ]]; do sleep 0.02; done
            exec "$@"
            """;

    @TempDir
    private Path folder;

    private final List<String> tags = new ArrayList<>(List.of(Contract.OWN_MPI, Contract.UNCHECKED));
    private final Map<String, String> environment = new LinkedHashMap<>();
    private String classes = System.getProperty("contract", ".*Contract");

    @ParameterizedTest
    @EnumSource(names = {"HOST", "NCCL"})
    void twoProcessesThoroughly(BackendKind backend) {
        tags.addAll(List.of(Contract.THOROUGH, Contract.MAILBOX));
        if (backend == BackendKind.NCCL) {
            environment.put("NCCL_RUNTIME_CONNECT", "0");
        }
        onOneMachine(backend, 2);
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 3, 4})
    void host(int ranks) {
        tags.addAll(List.of(Contract.MAILBOX, Contract.ENDINGS));
        asThreads(BackendKind.HOST, ranks);
    }

    @Tag("slow")
    @Test
    void fiveRanksOnTheHost() {
        host(5);
    }

    @Test
    void randomProgramsReachTheOptimizingCompiler() {
        classes = ".*OptimizedContract";
        tags.addAll(List.of(Contract.MAILBOX, Contract.OPTIMIZED));
        run(BackendKind.HOST, "aa", job -> job.jvm("-XX:TieredStopAtLevel=4", "-XX:-UseSerialGC", "-XX:+UseG1GC")
                .mpirun(2));
    }

    @Tag("slow")
    @Test
    void randomProgramsSoakOnTheOptimizingCompiler() {
        tags.add(Contract.THOROUGH);
        randomProgramsReachTheOptimizingCompiler();
    }

    @Test
    void sixRanksKeepTheirOrder() {
        classes = ".*OrderContract";
        asThreads(BackendKind.HOST, 6);
    }

    @ParameterizedTest
    @CsvSource({"1, ''", "3, 1"})
    void emulatedNccl(int ranks, String connectsLazily) {
        if (!connectsLazily.isEmpty()) {
            environment.put("NCCL_RUNTIME_CONNECT", connectsLazily);
        }
        onOneMachine(BackendKind.NCCL, ranks);
    }

    @Tag("slow")
    @Test
    void emulatedNcclInAContainersDevShm() {
        tags.add(Contract.ONE_MACHINE);
        run(BackendKind.NCCL, "aaaa", job -> job.mpirun(4).smallDevShm());
    }

    @Tag("slow")
    @Test
    void emulatedNcclOfTheOldestVersion() {
        environment.put("JCCL_EMULATOR_NCCL_VERSION", "21903");
        onOneMachine(BackendKind.NCCL, 2);
    }

    @Tag("slow")
    @Test
    void emulatedNcclThatDoesNotBlock() {
        environment.put("NCCL_COMM_BLOCKING", "0");
        onOneMachine(BackendKind.NCCL, 3);
    }

    @Tag("slow")
    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3, 4})
    void emulatedNcclThatIsOldAndDoesNotBlock(int ranks) {
        environment.put("JCCL_EMULATOR_NCCL_VERSION", "21903");
        environment.put("NCCL_COMM_BLOCKING", "0");
        onOneMachine(BackendKind.NCCL, ranks);
    }

    @Test
    void emulatedNcclWithCallsCompared() {
        environment.put("JCCL_CHECK", "1");
        tags.add(Contract.MAILBOX);
        tags.remove(Contract.UNCHECKED);
        onOneMachine(BackendKind.NCCL, 2);
    }

    @Test
    void twoHosts() {
        tags.add(Contract.MAILBOX);
        onTwoHosts(BackendKind.HOST, "aabb");
    }

    @Tag("slow")
    @Test
    void unevenHostsThoroughly() {
        tags.addAll(List.of(Contract.THOROUGH, Contract.MAILBOX));
        onTwoHosts(BackendKind.HOST, "aaab");
    }

    @Tag("slow")
    @ParameterizedTest
    @ValueSource(strings = {"aaab", "abba"})
    void emulatedNcclOnTwoHosts(String hosts) {
        onTwoHosts(BackendKind.NCCL, hosts);
    }

    @Tag("slow")
    @Test
    void twoHostsInAProgramThatStartedMpiWithoutThreads() {
        tags.remove(Contract.OWN_MPI);
        onTwoHosts(BackendKind.HOST, "abba");
    }

    @Test
    void threeMachinesOfOneRank() {
        onMachinesOfOneRank(3);
    }

    @Tag("slow")
    @Test
    void fiveMachinesOfOneRank() {
        onMachinesOfOneRank(5);
    }

    @Test
    void twoHostsOverTcp() {
        useTcp();
        onTwoHosts(BackendKind.HOST, "aabb");
    }

    @Tag("slow")
    @Test
    void unevenHostsOverTcpThoroughly() {
        useTcp();
        tags.add(Contract.THOROUGH);
        onTwoHosts(BackendKind.HOST, "aaab");
    }

    @Tag("slow")
    @Test
    void machinesOfOneRankOverTcp() {
        useTcp();
        onMachinesOfOneRank(5);
    }

    @Tag("slow")
    @Test
    void twoHostsOverIpv6() {
        useTcp();
        tags.add(Contract.TWO_HOSTS);
        environment.put("JCCL_SOCKET_IFNAME", "six0");
        run(BackendKind.HOST, "ab", job -> job.under("bash", "-ec", IPV6_INTERFACE, "bash")
                .twoHosts("ab"));
    }

    /** The mailbox's jobs are apart from the others, which must end by finalizing MPI. */
    @Test
    void mailboxesOverTcp() {
        mailboxes(BackendKind.HOST, "tcp");
    }

    @Tag("slow")
    @ParameterizedTest
    @CsvSource({
        "HOST, threads",
        "HOST, processes",
        "HOST, mpi",
        "HOST, tcp",
        "HOST, mpi without threads",
        "NCCL, processes",
        "NCCL, mpi"
    })
    void mailboxesThoroughly(BackendKind backend, String layout) {
        tags.add(Contract.THOROUGH);
        mailboxes(backend, layout);
    }

    @Tag("slow")
    @ParameterizedTest
    @CsvSource({"HOST, aa", "HOST, aab", "NCCL, aa"})
    void over2GiB(BackendKind backend, String hosts) {
        tags.add(Contract.HUGE);
        classes = ".*HugeContract";
        if (hosts.contains("b")) {
            onTwoHosts(backend, hosts);
        } else {
            onOneMachine(backend, hosts.length());
        }
    }

    private void useTcp() {
        tags.add(Contract.TCP);
        environment.put("JCCL_TRANSPORT", "tcp");
    }

    private void mailboxes(BackendKind backend, String layout) {
        classes = ".*Mailbox.*Contract";
        tags.addAll(List.of(Contract.MAILBOX, Contract.ENDINGS));
        environment.put("OMPI_MCA_orte_allowed_exit_without_sync", "1");
        switch (layout) {
            case "threads" -> asThreads(backend, 3);
            case "processes" -> onOneMachine(backend, 3);
            case "mpi" -> onTwoHosts(backend, "aab");
            case "tcp" -> {
                useTcp();
                onTwoHosts(backend, "aab");
            }
            case "mpi without threads" -> {
                tags.remove(Contract.OWN_MPI);
                onTwoHosts(backend, "abba");
            }
            default -> throw new IllegalArgumentException(layout);
        }
    }

    private void asThreads(BackendKind backend, int ranks) {
        tags.add(Contract.ONE_MACHINE);
        run(backend, "a".repeat(ranks), job -> job.jvm(threadFlags(ranks)));
    }

    static String[] threadFlags(int ranks) {
        // Some tests make a collective call from the common pool, so that needs a thread for every rank.
        String pool = "-Djava.util.concurrent.ForkJoinPool.common.parallelism=" + 2 * ranks;
        return new String[] {"-Dthreads=" + ranks, pool, "-Xmn" + 24 * ranks + "m"};
    }

    private void onOneMachine(BackendKind backend, int ranks) {
        tags.add(Contract.ONE_MACHINE);
        run(backend, "a".repeat(ranks), job -> job.mpirun(ranks));
    }

    private void onMachinesOfOneRank(int ranks) {
        environment.put("OMPI_MCA_btl", "self,tcp");
        run(BackendKind.HOST, "abcde".substring(0, ranks), job -> job.under(
                        "unshare", "--pid", "--fork", "--mount-proc", "--kill-child")
                .mpirun(ranks));
    }

    private void onTwoHosts(BackendKind backend, String hosts) {
        tags.add(Contract.TWO_HOSTS);
        environment.put("JCCL_SOCKET_IFNAME", "net0");
        run(backend, hosts, job -> job.twoHosts(hosts));
    }

    /** Takes a letter for each rank's machine. */
    private void run(BackendKind backend, String machines, UnaryOperator<Job> launcher) {
        tags.add(backend == BackendKind.NCCL ? Contract.NCCL : Contract.HOST);
        String[] arguments =
                Stream.concat(Stream.of(folder.toString()), tags.stream()).toArray(String[]::new);
        // Jobs run on the first compiler, which has no escape analysis to hide an allocation.
        Job job = launcher.apply(Job.main(RankMain.class, arguments)
                        .jvm("-XX:-UseDynamicNumberOfCompilerThreads", "-Xmn24m", "-Dcontract=" + classes))
                .jvm("-Djccl.test.seed=" + Long.getLong("jccl.test.seed", 1))
                .under("prlimit", "--nofile=1024")
                .env("JCCL_BACKEND", backend.name())
                .limit(Duration.ofMinutes(10));
        if (backend == BackendKind.NCCL) {
            job.emulatedGpus(machines.length()).env("JCCL_EMULATOR_LEAKS", "fail");
        }
        if (!tags.contains(Contract.OWN_MPI)) {
            job.addToClassPath(Job.mpiFolder().resolve("mpi.jar"));
        }
        environment.forEach(job::env);

        assertAllPassed(job.run().succeeded(), backend, machines, tags, classes);
    }

    static void assertAllPassed(
            String output, BackendKind backend, String machines, List<String> tags, String classes) {
        long expected = countTests(tags, classes);
        assertThat(expected).isPositive();
        for (int rank = 0; rank < machines.length(); rank++) {
            char machine = machines.charAt(rank);
            long neighbours = machines.chars().filter(other -> other == machine).count();
            assertThat(output)
                    .contains("rank " + rank + " of " + machines.length() + ", one of " + neighbours
                            + " on its machine, on " + backend + ", passed " + expected + " tests\n");
        }
        output.lines()
                .filter(line -> line.startsWith("measured: "))
                .forEach(line -> System.out.println(machines + " " + line));
    }

    /** Leaves out by the tags that the job lacks, so a test with a misspelt tag is counted here and missed there. */
    private static long countTests(List<String> tags, String classes) {
        String[] lacking = Stream.of(Contract.class.getDeclaredFields())
                .filter(field -> field.getType() == String.class && Modifier.isStatic(field.getModifiers()))
                .map(field -> (String)
                        ReflectionSupport.tryToReadFieldValue(field, null).getOrThrow(IllegalStateException::new))
                .filter(tag -> !tags.contains(tag))
                .toArray(String[]::new);
        TestPlan plan = LauncherFactory.create()
                .discover(LauncherDiscoveryRequestBuilder.request()
                        .selectors(DiscoverySelectors.selectPackage(Contract.class.getPackageName()))
                        .filters(ClassNameFilter.includeClassNamePatterns(classes), TagFilter.excludeTags(lacking))
                        .build());
        return plan.countTestIdentifiers(RankMain::isMethod);
    }
}
