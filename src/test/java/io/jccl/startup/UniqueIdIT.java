package io.jccl.startup;

import static io.jccl.BackendKind.HOST;
import static io.jccl.BackendKind.NCCL;
import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.BackendKind;
import io.jccl.testing.Job;
import io.jccl.testing.Overlapped;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * How NCCL's unique ID travels, on the emulator. Its IDs start with a zero byte and are full of bytes above 127, and its
 * log gives a hash of all 128.
 */
@Overlapped
class UniqueIdIT {
    private static final int ID_BYTES = 128;
    private static final String MADE = "ncclGetUniqueId id=(\\w+)";
    private static final String USED = "ncclCommInitRank .* id=(\\w+)";

    @TempDir
    Path folder;

    @Test
    void oneMpiBroadcastOnAPrivateCommunicatorCarriesTheAddressAndTheId() throws IOException {
        Path watcher = folder.resolve("watcher.so");
        Path log = folder.resolve("broadcasts");
        String source = "src/test/resources/startup/watch_broadcasts.c";
        Job.command("mpicc", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-o", watcher.toString(), source)
                .run()
                .succeeded();

        String output = Jobs.after("LD_PRELOAD+=:" + watcher, Join.with(NCCL))
                .twoHosts("1+1")
                .emulatedGpus(1)
                .env("JCCL_SOCKET_IFNAME", "net0")
                .env("JCCL_EMULATOR_LOG", "1")
                .env("BROADCAST_LOG", log.toString())
                .run()
                .succeeded();

        assertThat(Join.joined(output)).as(output).hasSize(2).allMatch(line -> line.endsWith("10.77.0.1, sum 3"));
        List<String> broadcasts = Files.readAllLines(log);
        assertThat(broadcasts).singleElement().asString().startsWith("private ");
        byte[] payload = HexFormat.of().parseHex(broadcasts.get(0).substring("private ".length()));
        assertThat(payload).containsSequence(10, 77, 0, 1);
        List<String> made = Jobs.find(MADE, output);
        assertThat(IntStream.rangeClosed(0, payload.length - ID_BYTES).mapToObj(start -> hash(payload, start)))
                .containsAll(made);
        assertThat(Jobs.find(USED, output)).containsExactly(made.get(0), made.get(0));
    }

    @Test
    void tenRoundsOnEachBackEndSucceedEachWithANewId() {
        BackendKind[] rounds =
                IntStream.range(0, 20).mapToObj(i -> i % 2 == 0 ? NCCL : HOST).toArray(BackendKind[]::new);

        String output = Join.with(rounds)
                .mpirun(2)
                .emulatedGpus(2)
                .env("JCCL_EMULATOR_LOG", "1")
                .env("JCCL_EMULATOR_LEAKS", "fail")
                .run()
                .succeeded();

        assertThat(Join.joined(output)).as(output).hasSize(40).allMatch(line -> line.endsWith("sum 3"));
        List<String> used = Jobs.find(USED, output);
        assertThat(Jobs.find(MADE, output))
                .hasSize(10)
                .doesNotHaveDuplicates()
                .allMatch(id -> Collections.frequency(used, id) == 2);
    }

    @Test
    void everyRankHearsThatRank0CouldNotMakeTheIdAndMayTryAgain() {
        String output = Join.with(NCCL, HOST)
                .mpirun(2)
                .emulatedGpus(2)
                .env("JCCL_EMULATOR_FAULTS", "ncclGetUniqueId:2")
                .run()
                .succeeded();

        assertThat(Join.refused(output)).as(output).hasSize(2).allSatisfy(message -> assertThat(message)
                .contains("rank 0 (", "ncclGetUniqueId failed", "NCCL error 2"));
        assertThat(Join.joined(output)).hasSize(2);
    }

    /** The emulator's hash, FNV-1a, of the ID that would start there. */
    private static String hash(byte[] bytes, int start) {
        long hash = 0xcbf29ce484222325L;
        for (int i = start; i < start + ID_BYTES; i++) {
            hash = (hash ^ Byte.toUnsignedLong(bytes[i])) * 0x100000001b3L;
        }
        return HexFormat.of().toHexDigits(hash);
    }
}
