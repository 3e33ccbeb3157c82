package io.jccl.startup;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.testing.Job;
import io.jccl.testing.Outcome;
import io.jccl.testing.Overlapped;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The scripts in {@code mpi-launch}, as far as they go before they change the machine. */
@Overlapped
class ScriptsIT {
    @TempDir
    Path tools;

    @ParameterizedTest
    @ValueSource(strings = {"run", "test", "release", "install-mpi-jar", "emulate-gpus", "two-hosts"})
    void helpSucceeds(String name) {
        assertThat(script(name + " --help").run().succeeded()).startsWithIgnoringCase("usage: " + name);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            emulate-gpus            | expected a number of GPUs and a command
            emulate-gpus 2          | expected a number of GPUs and a command
            emulate-gpus two true   | the number of GPUs is "two"; expected 0 to 255
            emulate-gpus 256 true   | the number of GPUs is "256"; expected 0 to 255
            two-hosts               | RANKS is a count for each host
            two-hosts 2+2           | RANKS is a count for each host
            two-hosts 4 true        | RANKS is a count for each host
            two-hosts abc true      | RANKS is a count for each host
            two-hosts 0+0 true      | RANKS is a count for each host
            run -np                 | -np is ""; expected a number of ranks
            run -np 0               | -np is "0"; expected a number of ranks
            release --fast          | unknown argument "--fast"
            release a b             | expected at most one folder
            release docs            | docs exists, and is not an empty folder
            test --fast             | unknown argument "--fast"
            install-mpi-jar a b     | install-mpi-jar [FOLDER]
            """)
    void aUsageErrorExits2(String command, String message) {
        Outcome outcome = script(command).run();

        assertThat(outcome.output()).contains(message).containsIgnoringCase("usage: ");
        assertThat(outcome.status()).isEqualTo(2);
    }

    @ParameterizedTest
    @ValueSource(strings = {"test", "two-hosts 1+1 true"})
    void whatMakesNamespacesSaysThatItNeedsRoot(String command) {
        assertThat(notRoot(script(command)).run().failed()).contains("needs root");
    }

    @Test
    void withoutRootTheMissingPackagesAreListedInOneCommand() throws IOException {
        assertThat(notRoot(runOnABareMachine()).run().failed())
                .containsPattern("sudo apt-get install .* cmake .*g\\+\\+ .*make openmpi-bin")
                .doesNotContain("mock apt-get");
    }

    @Test
    void aFailedUpdateDoesNotStopTheInstallation() throws IOException {
        assertThat(runOnABareMachine().run().failed())
                .containsSubsequence("mock apt-get update", "mock apt-get install", "could not install");
    }

    private static Job script(String command) {
        return Job.command(("mpi-launch/" + command).split(" ", -1));
    }

    /** In a user namespace with no mapping, a process is nobody but can still read the checkout. */
    private static Job notRoot(Job job) {
        return job.under("unshare", "--user");
    }

    /** A path with none of the build tools, no sudo, and an apt-get that only fails. */
    private Job runOnABareMachine() throws IOException {
        for (String tool : new String[] {"bash", "dirname", "env", "readlink", "sed", "sort"}) {
            Files.copy(Path.of("/usr/bin", tool), tools.resolve(tool));
        }
        Path apt = Files.writeString(tools.resolve("apt-get"), "#!/bin/sh\necho mock apt-get \"$@\"\nexit 100\n");
        Files.setPosixFilePermissions(apt, PosixFilePermissions.fromString("rwxr-xr-x"));
        return script("run").under("env", "PATH=" + tools);
    }
}
