package io.jccl.contract;

import io.jccl.BackendKind;
import io.jccl.testing.Job;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs the contract suite in plain Java: all that {@link ContractIT} runs on the host with ranks as threads. */
@Tag("contract")
final class PlainContractIT {
    private static final String MAC = "Mac OS X";

    @TempDir
    private Path folder;

    private final List<String> tags = new ArrayList<>(List.of(
            Contract.HOST,
            Contract.ONE_MACHINE,
            Contract.OWN_MPI,
            Contract.UNCHECKED,
            Contract.MAILBOX,
            Contract.ENDINGS));

    @Test
    void threeRanksOnAMac() {
        run(MAC, 3, Job.JAVA);
    }

    @Tag("slow")
    @ParameterizedTest
    @ValueSource(ints = {1, 4})
    void onWindows(int ranks) {
        run("Windows 11", ranks, Job.JAVA);
    }

    /** From Java 21 on, direct buffers are told apart by their addresses. */
    @Tag("slow")
    @ParameterizedTest
    @MethodSource("io.jccl.testing.Job#jdks")
    void twoRanksThoroughly(String jdk) {
        tags.add(Contract.THOROUGH);
        run(MAC, 2, jdk + "/bin/java");
    }

    private void run(String system, int ranks, String java) {
        String classes = System.getProperty("contract", ".*Contract");
        String[] arguments =
                Stream.concat(Stream.of(folder.toString()), tags.stream()).toArray(String[]::new);
        Job job = Job.withoutNatives(system, RankMain.class, arguments)
                .java(java)
                .jvm(ContractIT.threadFlags(ranks))
                .jvm("-Dcontract=" + classes)
                .under("prlimit", "--nofile=1024")
                .limit(Duration.ofMinutes(10));
        ContractIT.assertAllPassed(job.run().succeeded(), BackendKind.HOST, "a".repeat(ranks), tags, classes);
    }
}
