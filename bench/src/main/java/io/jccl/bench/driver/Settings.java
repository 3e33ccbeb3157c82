package io.jccl.bench.driver;

import io.jccl.bench.rank.Buffers;
import io.jccl.bench.rank.Cell;
import io.jccl.bench.rank.Operation;
import io.jccl.bench.rank.Sizes;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** What the command line says to measure, and how hard. */
final class Settings {
    private static final List<Long> SMOKE_SIZES = List.of(1024L);

    @Option(names = "--op", split = ",", paramLabel = "NAME", description = "Only these: ${COMPLETION-CANDIDATES}.")
    List<Operation> operations = List.of(Operation.values());

    @Option(
            names = "--size",
            split = ",",
            paramLabel = "BYTES",
            description =
                    "These sizes instead of each section's own, such as 8,16K,4M. A group or plan takes up to 64M in all, and poisson a square plane of doubles, up to 128K.")
    List<Long> sizes = List.of();

    @Option(
            names = "--calls",
            paramLabel = "N",
            description = "The allreduces in a group or plan, or the messages to match, instead of each section's own.")
    @Nullable
    Integer calls;

    @Option(
            names = "--buffers",
            split = ",",
            paramLabel = "KIND",
            description = "Only these of JCCL's: allocated, array, direct.")
    List<Buffers> buffers = List.of(Buffers.values());

    @Option(
            names = "--rounds",
            paramLabel = "N",
            description = "Turns for each contender in each cell (21); fewer where a turn is long.")
    int rounds = 21;

    @Option(names = "--jvm", paramLabel = "FLAG", description = "A flag for the JVM of each Java rank; repeatable.")
    List<String> jvmFlags = List.of();

    @Option(
            names = "--smoke",
            description = "Only prove that the harness works: one tiny round, no warm-up, and no MPI but Open MPI.")
    boolean smoke;

    /** The rounds of a section whose turns are that many times as dear as usual. */
    int rounds(int cost) {
        return smoke ? 1 : Math.max(1, rounds / cost);
    }

    int rounds(Cell cell) {
        return rounds(cell.bytes() >= 64 * Sizes.MIB ? 2 : 1);
    }

    List<Long> sizes(List<Long> usual) {
        return !sizes.isEmpty() ? sizes : smoke && usual.size() > 1 ? SMOKE_SIZES : usual;
    }

    int calls(int usual) {
        return calls == null ? usual : calls;
    }

    /** The selected cells among those, by operation and then size. */
    List<Cell> cells(List<Operation> offered, List<Long> usualSizes) {
        return cells(offered, usualSizes, 1);
    }

    List<Cell> cells(List<Operation> offered, List<Long> usualSizes, int usualCalls) {
        return offered.stream()
                .filter(operations::contains)
                .flatMap(operation -> Cell.of(operation, sizes(usualSizes), calls(usualCalls)).stream())
                .toList();
    }

    /** The selected kinds among those. A smoke run starts fewer JVMs by taking the first alone. */
    List<Buffers> buffers(Buffers... offered) {
        return List.of(offered).stream()
                .filter(buffers::contains)
                .limit(smoke ? 1 : offered.length)
                .toList();
    }
}
