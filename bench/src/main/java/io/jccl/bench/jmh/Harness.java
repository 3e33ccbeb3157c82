package io.jccl.bench.jmh;

import io.jccl.DataType;
import io.jccl.bench.rank.Buffers;
import io.jccl.bench.rank.Cell;
import io.jccl.bench.rank.Library;
import io.jccl.bench.rank.Operation;
import io.jccl.bench.rank.Sizes;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.results.format.ResultFormatFactory;
import org.openjdk.jmh.results.format.ResultFormatType;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.VerboseMode;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** Runs JMH inside every rank of a job. The launcher made the processes, so JMH forks none. */
@Command(
        name = "mpirun -np N bench/jmh",
        description = "Times calls with JMH, on the back end that JCCL_BACKEND names. Lists take commas.",
        showDefaultValues = true,
        sortOptions = false)
public final class Harness implements Callable<Integer> {
    private static final long BATCH_BYTES = 64 * Sizes.MIB;

    /** JMH makes the benchmark's objects itself, so they find the job here. */
    private static @Nullable Library library;

    @Option(names = "--library", description = "jccl, or bindings for Open MPI's Java bindings.")
    Library.Kind kind = Library.Kind.JCCL;

    @Option(names = "--op", split = ",", description = "Any of ${COMPLETION-CANDIDATES}.")
    List<Operation> operations = Operation.COLLECTIVES;

    @Option(names = "--size", split = ",", description = "Sizes of a rank's larger buffer, such as 16K.")
    List<Long> sizes = List.of(8L, 16 * Sizes.KIB, 4 * Sizes.MIB);

    @Option(names = "--calls", description = "The allreduces in a group or plan, or the messages to match.")
    int calls = 50;

    @Option(names = "--buffers", split = ",", description = "allocated, array, direct.")
    List<Buffers> buffers = List.of(Buffers.values());

    @Option(names = "--type", split = ",", description = "float32, float64, float16, bfloat16.")
    List<DataType> types = List.of(DataType.FLOAT32);

    @Option(names = "--iterations", description = "Measured batches, after as many to warm up.")
    int iterations = 10;

    @Option(names = "--batch", description = "The most calls in a batch.")
    int mostCalls = 10_000;

    @Option(names = "--json", description = "Where rank 0 writes JMH's results.")
    @Nullable
    Path json;

    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            description = "Prints this.")
    boolean help;

    public static void main(String[] args) {
        // JMH's lock would let only one rank of a machine run.
        System.setProperty("jmh.ignoreLock", "true");
        System.exit(new CommandLine(new Harness())
                .setCaseInsensitiveEnumValuesAllowed(true)
                .registerConverter(Operation.class, Operation::parse)
                .registerConverter(Long.class, Sizes::parse)
                .execute(args));
    }

    static Library library() {
        return Objects.requireNonNull(library, "the benchmark runs only inside Harness");
    }

    @Override
    public Integer call() throws RunnerException {
        if (kind == Library.Kind.BINDINGS) {
            buffers = buffers.stream().filter(each -> each != Buffers.ALLOCATED).toList();
        }
        boolean floats = List.of(DataType.FLOAT32, DataType.FLOAT64, DataType.FLOAT16, DataType.BFLOAT16)
                .containsAll(types);
        if (buffers.isEmpty() || !floats || iterations < 1 || mostCalls < 1 || calls < 1) {
            System.err.println("Expected buffers that the library has, a type that --help lists, and positive counts.");
            return CommandLine.ExitCode.USAGE;
        }
        List<Cell> cells = operations.stream()
                .flatMap(operation -> Cell.of(operation, sizes, calls).stream())
                .toList();
        if (cells.isEmpty()) {
            System.err.println(
                    "No operation takes those sizes: a group, a plan or mailbox-matching takes up to 64M in all, and poisson a square plane of doubles, such as 512 or 2K.");
            return CommandLine.ExitCode.USAGE;
        }
        join(kind);
        List<RunResult> results = new ArrayList<>();
        for (Cell cell : cells) {
            results.addAll(measure(cell));
        }
        if (library().rank() == 0) {
            ResultFormatFactory.getInstance(ResultFormatType.TEXT, System.out).writeOut(results);
            if (json != null) {
                ResultFormatFactory.getInstance(ResultFormatType.JSON, json.toString())
                        .writeOut(results);
            }
        }
        library().close();
        return CommandLine.ExitCode.OK;
    }

    private static void join(Library.Kind kind) {
        library = kind.join(true);
    }

    private Collection<RunResult> measure(Cell cell) throws RunnerException {
        int ranks = library().size();
        // Every rank is the root equally often.
        int batch =
                ranks * (int) Math.max(1, Math.min(mostCalls, BATCH_BYTES / Math.max(1, cell.totalBytes())) / ranks);
        return new Runner(new OptionsBuilder()
                        .include(Collectives.class.getName())
                        .param("operation", cell.operation().toString())
                        .param("bytes", String.valueOf(cell.bytes()))
                        .param("calls", String.valueOf(cell.calls()))
                        .param("buffers", buffers.stream().map(Buffers::name).toArray(String[]::new))
                        .param("type", types.stream().map(DataType::name).toArray(String[]::new))
                        .forks(0)
                        .warmupIterations(iterations)
                        .warmupBatchSize(batch)
                        .measurementIterations(iterations)
                        .measurementBatchSize(batch)
                        .operationsPerInvocation(batch)
                        .addProfiler(SlowestRank.class)
                        .shouldFailOnError(true)
                        .verbosity(VerboseMode.SILENT)
                        .build())
                .run();
    }
}
