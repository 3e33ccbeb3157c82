package io.jccl.contract;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.testing.Job;
import io.jccl.testing.Overlapped;
import java.time.Duration;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Seeded programs on emulated NCCL, without {@code JCCL_CHECK}: each fails if and only if a mismatch is planted in it. */
@Overlapped
final class MismatchedProgramsIT {
    private static final int FAULTS = MismatchedPrograms.Fault.values().length;

    @ParameterizedTest
    @CsvSource({"aaa, 23007", "abb, 23203"})
    void eachKindOfMismatchIsFound(String machines, String version) {
        run(machines, version, FAULTS);
    }

    /** A test host's {@code /dev/shm} has room for one rank of NCCL 2.19. */
    @Tag("slow")
    @ParameterizedTest
    @CsvSource({"aaaa, 21903", "aaa, 23102", "abab, 23007", "aab, 23102", "abba, 23203", "ab, 21903"})
    void manyMismatchesAreFound(String machines, String version) {
        run(machines, version, 12 * FAULTS);
    }

    private static void run(String machines, String version, int seeds) {
        long first = 1000 * Long.getLong("jccl.test.seed", 1) * machines.hashCode();
        Job job = Job.main(MismatchedPrograms.class, String.valueOf(first), String.valueOf(seeds));
        job = machines.contains("b")
                ? job.twoHosts(machines).env("JCCL_SOCKET_IFNAME", "net0")
                : job.mpirun(machines.length());
        String output = job.emulatedGpus(machines.length())
                .env("JCCL_EMULATOR_NCCL_VERSION", version)
                .env("JCCL_EMULATOR_ABORT_MS", "0")
                .env("OMPI_MCA_hwloc_base_binding_policy", "none")
                .env("OMPI_MCA_orte_allowed_exit_without_sync", "1")
                .limit(Duration.ofMinutes(10))
                .run()
                .succeeded();

        assertThat(output).contains(seeds + " mismatches were found").doesNotContain("JCCL: ");
    }
}
