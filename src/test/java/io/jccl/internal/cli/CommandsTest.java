package io.jccl.internal.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.internal.cli.common.CommandRunner;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CommandsTest {
    @TempDir
    Path folder;

    @ParameterizedTest
    @ValueSource(strings = {"@", "check @", "doctor @", "help @", "perf all_reduce @", "perf all_reduce -J @"})
    void anArgumentFileThatCannotBeReadIsAUsageError(String start) {
        assertThat(Commands.execute((start + folder).split(" ", -1))).isEqualTo(CommandRunner.USAGE);
    }

    @Test
    void anArgumentFileIsRead() throws IOException {
        Path file = Files.writeString(folder.resolve("arguments"), "perf -n 1 -n 2 --version");
        assertThat(Commands.execute(new String[] {"@" + file})).isEqualTo(CommandRunner.GOOD);
    }
}
