package io.jccl.internal.cli.perf;

import io.jccl.Communicator;
import io.jccl.ReduceOp;
import io.jccl.internal.cli.common.CommandRunner;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Help.Visibility;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** The {@code perf} command: nccl-tests' sweep, with its flags and their defaults. */
@Command(
        name = "perf",
        mixinStandardHelpOptions = true,
        description = "Times a collective over a range of sizes, with the main flags and the columns of nccl-tests.",
        footer = {"", "Example: mpirun -np 4 java -jar jccl.jar perf all_reduce -b 8 -e 64M -f 2"},
        sortOptions = false,
        showDefaultValues = true)
public final class PerfCommand implements Callable<Integer> {
    @Parameters(
            paramLabel = "COLLECTIVE",
            showDefaultValue = Visibility.NEVER,
            description = "all_reduce, broadcast, reduce, all_gather, reduce_scatter, alltoall, gather, scatter or"
                    + " sendrecv; _perf may follow.")
    String collective = "";

    @Option(
            names = {"-b", "--minbytes"},
            paramLabel = "SIZE",
            description = "The first size; K, M and G are powers of 1024.")
    String minBytes = "32M";

    @Option(
            names = {"-e", "--maxbytes"},
            paramLabel = "SIZE",
            description = "The last size.")
    String maxBytes = "32M";

    @Option(
            names = {"-i", "--stepbytes"},
            paramLabel = "SIZE",
            description = "What each step adds.")
    String stepBytes = "1M";

    @Option(
            names = {"-f", "--stepfactor"},
            paramLabel = "N",
            description = "Above 1, what each step multiplies by instead.")
    int stepFactor = 1;

    @Option(
            names = {"-n", "--iters"},
            paramLabel = "N",
            description = "Timed calls for each size.")
    int iterations = 20;

    @Option(
            names = {"-w", "--warmup_iters"},
            paramLabel = "N",
            description = "Untimed calls before them. Unless it is 0, the JVM also gets up to a second to warm up.")
    int warmUps = 1;

    @Option(
            names = {"-d", "--datatype"},
            paramLabel = "TYPE",
            description = "int8, uint8, int32, uint32, int64, uint64, half, bfloat16, float, double or all.")
    String type = "float";

    @Option(
            names = {"-o", "--op"},
            paramLabel = "OP",
            description = "sum, prod, min, max, avg or all.")
    String op = "sum";

    @Option(
            names = {"-r", "--root"},
            paramLabel = "RANK",
            description = "A rank, or all.")
    String root = "0";

    @Option(
            names = {"-c", "--check"},
            paramLabel = "N",
            description = "Calls whose results are validated.")
    int checks = 1;

    @Option(
            names = {"-z", "--blocking"},
            paramLabel = "0-3",
            description = "After each call: 0 nothing, 1 a wait and a barrier, 2 a wait, 3 a wait and an untimed"
                    + " barrier. On the host back end, 0 is the same as 2.")
    int blocking;

    @Option(
            names = {"-a", "--average"},
            paramLabel = "0-3",
            description = "The time to report: 0 rank 0's, 1 the mean, 2 the least, 3 the greatest.")
    int average = 1;

    @Option(
            names = {"-J", "--output_file"},
            paramLabel = "FILE",
            description = "Rank 0 also writes JSON to this file.")
    @Nullable
    Path json;

    @Option(
            names = {"-g", "--ngpus"},
            paramLabel = "1",
            description = "Each rank has one GPU.")
    int gpus = 1;

    @Option(
            names = {"-t", "--nthreads"},
            paramLabel = "1",
            description = "Each rank has one thread.")
    int threads = 1;

    @Spec
    @SuppressWarnings("NullAway.Init") // picocli sets it.
    CommandSpec spec;

    @Override
    public Integer call() {
        PerfPlan plan = plan();
        return CommandRunner.run(world -> run(world, plan));
    }

    /** Checks the flags, with no need of a job. */
    @SuppressWarnings("EnumOrdinal") // The enums are declared in the order of the flags' values.
    PerfPlan plan() {
        try {
            long first = PerfArguments.bytes("-b", minBytes);
            long last = PerfArguments.bytes("-e", maxBytes);
            long step = PerfArguments.bytes("-i", stepBytes);
            require(first <= last, "-b", minBytes, "at most -e, which is " + maxBytes);
            require(stepFactor >= 1, "-f", stepFactor, "1 or more");
            require(stepFactor == 1 || first > 0, "-b", minBytes, "1 or more, for -f to multiply");
            require(stepFactor > 1 || step > 0, "-i", stepBytes, "1 or more");
            require(iterations >= 1, "-n", iterations, "1 or more");
            require(warmUps >= 0, "-w", warmUps, "0 or more");
            require(checks >= 0, "-c", checks, "0 or more");
            require(blocking >= 0 && blocking <= 3, "-z", blocking, "0 to 3");
            require(average >= 0 && average <= 3, "-a", average, "0 to 3");
            require(root.matches("all|\\d{1,9}"), "-r", root, "a rank, or all");
            require(gpus == 1, "-g", gpus, "1; start one rank for each GPU");
            require(threads == 1, "-t", threads, "1; start more ranks instead");
            return new PerfPlan(
                    PerfArguments.collective(collective),
                    first,
                    last,
                    step,
                    stepFactor,
                    PerfArguments.types(type),
                    PerfArguments.ops(op),
                    root.equals(PerfArguments.ALL) ? PerfPlan.EVERY_ROOT : Integer.parseInt(root),
                    warmUps,
                    iterations,
                    checks,
                    PerfPlan.Pacing.values()[blocking],
                    PerfPlan.Average.values()[average]);
        } catch (IllegalArgumentException e) {
            throw new ParameterException(spec.commandLine(), e.getMessage(), e);
        }
    }

    private int run(Communicator world, PerfPlan plan) {
        if (plan.collective().hasRoot() && plan.root() >= world.size()) {
            if (world.isMain()) {
                System.err.println("JCCL: -r is " + plan.root() + "; expected a rank below " + world.size());
            }
            return CommandRunner.USAGE;
        }
        // A sweep can be long, so a file that cannot be written is found out first.
        if (!save(world, () -> "")) {
            return CommandRunner.FAILED;
        }
        PerfReport report =
                new PerfReport(plan, PerfReport.Rank.gather(world), world.isMain() ? System.out::println : line -> {});
        report.begin();
        new PerfSweep(world, plan).run(report::add);
        report.end();
        boolean saved = save(
                world,
                () -> PerfJson.of(report, spec.commandLine().getParseResult().originalArgs()));
        return saved && report.failures() == 0 ? CommandRunner.GOOD : CommandRunner.FAILED;
    }

    /** Writes the JSON file, if there is to be one, on rank 0, and tells every rank whether that worked. */
    private boolean save(Communicator world, Supplier<String> text) {
        boolean failed = false;
        if (json != null && world.isMain()) {
            try {
                Files.writeString(json, text.get());
            } catch (IOException e) {
                System.err.println("JCCL: cannot write " + json + ": " + e);
                failed = true;
            }
        }
        return world.allReduceLong(failed ? 1 : 0, ReduceOp.MAX) == 0;
    }

    private static void require(boolean condition, String flag, Object value, String expected) {
        if (!condition) {
            throw new IllegalArgumentException(flag + " is " + value + "; expected " + expected);
        }
    }
}
