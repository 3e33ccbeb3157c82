package io.jccl.internal.cli.perf;

import static io.jccl.internal.cli.perf.PerfArguments.require;

import io.jccl.BackendKind;
import io.jccl.Communicator;
import io.jccl.Jccl;
import io.jccl.Options;
import io.jccl.internal.cli.common.CommandRunner;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.ToIntFunction;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Help.Visibility;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** The {@code perf} command: nccl-tests' sweep, with its flags and their defaults. */
@Command(
        name = "perf",
        mixinStandardHelpOptions = true,
        description = "Times a collective over a range of sizes, with the flags, variables and output of nccl-tests.",
        footer = {
            "",
            "nccl-tests' -y, -G, -R, -x, -D, -V N, -M, -I and -K may have only their default values.",
            "",
            "Example: mpirun -np 4 java -jar jccl.jar perf all_reduce -b 8 -e 64M -f 2"
        },
        sortOptions = false,
        showDefaultValues = true)
public final class PerfCommand implements Callable<Integer> {
    private static final int MAX_THREADS = 1024;

    @Parameters(
            paramLabel = "COLLECTIVE",
            showDefaultValue = Visibility.NEVER,
            description =
                    "all_reduce, broadcast, reduce, all_gather, reduce_scatter, alltoall, alltoallv, gather, scatter,"
                            + " sendrecv or hypercube; or the name or path of nccl-tests' program, such as all_reduce_perf_mpi.")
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
            description = "Timed iterations for each size.")
    int iterations = 20;

    @Option(
            names = {"-w", "--warmup_iters"},
            paramLabel = "N",
            description =
                    "Untimed iterations before them. Unless it is 0, the JVM also gets up to a second to warm up.")
    int warmUps = 1;

    @Option(
            names = {"-m", "--agg_iters"},
            paramLabel = "N",
            description = "Calls in each iteration, issued as one group.")
    int aggregated = 1;

    @Option(
            names = {"-N", "--run_cycles"},
            paramLabel = "N",
            description = "How often to sweep the sizes; 0 is for ever.")
    int cycles = 1;

    @Option(
            names = {"-u", "--unalign"},
            paramLabel = "N",
            description = "Shifts the buffers by this many elements.")
    int unalign;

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
            description = "After each iteration: 0 nothing, 1 a wait and a barrier, 2 a wait, 3 a wait and an untimed"
                    + " barrier. On the host back end, 0 is the same as 2.")
    int blocking;

    @Option(
            names = {"-a", "--average"},
            paramLabel = "0-3",
            description = "The time to report: 0 rank 0's, 1 the mean, 2 the least, 3 the greatest.")
    int average = 1;

    @Option(
            names = {"-C", "--report_cputime"},
            paramLabel = "0-1",
            description = "1 reports the time to issue a call, without the wait for the GPU.")
    int cpuTime;

    @Option(
            names = {"-S", "--report_timestamps"},
            paramLabel = "0-1",
            description = "1 ends each line with the date and time.")
    int timestamps;

    @Option(
            names = {"-T", "--timeout"},
            paramLabel = "SECONDS",
            description = "How long a call may wait; 0 leaves it to JCCL_TIMEOUT.")
    int timeoutSeconds;

    @Option(
            names = {"-J", "--output_file"},
            paramLabel = "FILE",
            description = "Rank 0 also writes JSON to this file.")
    @Nullable
    Path json;

    @Option(
            names = {"-g", "--ngpus"},
            paramLabel = "N",
            description =
                    "A lone process runs -g times -t ranks, each with a thread and a GPU. In a job of several processes, both must be 1.")
    int gpus = 1;

    @Option(
            names = {"-t", "--nthreads"},
            paramLabel = "N",
            description = "See -g.")
    int threads = 1;

    @Option(
            names = {"-p", "--parallel_init"},
            paramLabel = "0-1",
            description = "Ranks start in parallel with either value.")
    int parallelInit;

    @Mixin
    PerfRefusedFlags refused = new PerfRefusedFlags();

    @Spec
    @SuppressWarnings("NullAway.Init") // picocli sets it.
    CommandSpec spec;

    @Override
    public Integer call() {
        PerfPlan plan;
        PerfOptions options;
        PerfVariables variables;
        try {
            plan = plan();
            options = options();
            variables = variables(System.getenv());
        } catch (IllegalArgumentException e) {
            throw new ParameterException(spec.commandLine(), e.getMessage(), e);
        }
        ToIntFunction<Communicator> rank =
                world -> new PerfJob(world, plan, options, variables, System.out::println, System.err::println)
                        .run(PerfDevice.of(world.device()));
        if (options.ranksPerProcess() > 1) {
            return runThreads(options.ranksPerProcess(), rank);
        }
        Options start = Options.defaults();
        return CommandRunner.run(
                variables.device().isPresent()
                        ? start.withDevice(variables.device().getAsInt())
                        : start,
                rank);
    }

    /** Checks the flags, with no need of a job. */
    @SuppressWarnings("EnumOrdinal") // The enums are declared in the order of the flags' values.
    PerfPlan plan() {
        PerfCollective chosen = PerfArguments.collective(collective);
        long first = PerfArguments.bytes("-b", minBytes);
        long last = PerfArguments.bytes("-e", maxBytes);
        long step = PerfArguments.bytes("-i", stepBytes);
        require(first <= last, "-b", minBytes, "at most -e, which is " + maxBytes);
        require(stepFactor >= 1, "-f", stepFactor, "1 or more");
        require(stepFactor == 1 || first > 0, "-b", minBytes, "1 or more, for -f to multiply");
        require(stepFactor > 1 || step > 0, "-i", stepBytes, "1 or more; -N 0 repeats a sweep for ever");
        require(iterations >= 1, "-n", iterations, "1 or more");
        require(warmUps >= 0, "-w", warmUps, "0 or more");
        require(aggregated >= 1, "-m", aggregated, "1 or more");
        require(
                aggregated == 1 || chosen != PerfCollective.HYPERCUBE,
                "-m",
                aggregated,
                "1, because each of hypercube's steps needs the one before");
        require(cycles >= 0, "-N", cycles, "0 or more");
        require(unalign >= 0, "-u", unalign, "0 or more");
        require(checks >= 0, "-c", checks, "0 or more");
        require(blocking >= 0 && blocking <= 3, "-z", blocking, "0 to 3");
        require(average >= 0 && average <= 3, "-a", average, "0 to 3");
        require(root.matches("all|-1|\\d{1,9}|0[xX]\\p{XDigit}{1,7}"), "-r", root, "a rank, or all");
        refused.requireDefaults();
        return new PerfPlan(
                chosen,
                first,
                last,
                step,
                stepFactor,
                PerfArguments.types(type),
                PerfArguments.ops(op),
                root.equals(PerfArguments.ALL) ? PerfPlan.EVERY_ROOT : PerfArguments.integer(root),
                warmUps,
                iterations,
                aggregated,
                cycles,
                unalign,
                checks,
                PerfPlan.Pacing.values()[blocking],
                PerfPlan.Average.values()[average]);
    }

    PerfOptions options() {
        require(threads >= 1 && threads <= MAX_THREADS, "-t", threads, "1 to " + MAX_THREADS);
        require(gpus >= 1 && gpus <= MAX_THREADS / threads, "-g", gpus, "1 to " + MAX_THREADS / threads);
        require(timeoutSeconds >= 0, "-T", timeoutSeconds, "0 or more");
        require(
                json == null || cycles != PerfPlan.FOR_EVER,
                "-N",
                cycles,
                "1 or more, because -J writes its file at the end");
        return new PerfOptions(
                PerfArguments.program(collective),
                threads,
                gpus,
                isOn("-p", parallelInit),
                timeoutSeconds,
                isOn("-C", cpuTime),
                isOn("-S", timestamps),
                json,
                spec.commandLine().getParseResult().originalArgs());
    }

    PerfVariables variables(Map<String, String> environment) {
        PerfVariables variables = PerfVariables.read(environment, PerfArguments.collective(collective));
        int device = variables.device().orElse(0);
        require(
                device == 0 || gpus * threads == 1,
                PerfVariables.DEVICE,
                device,
                "0 with -g or -t; choose the GPUs with CUDA_VISIBLE_DEVICES");
        return variables;
    }

    /** Threads cannot join a launcher's job. So the process first joins it, on the host, to learn whether it is alone. */
    private static int runThreads(int ranks, ToIntFunction<Communicator> rank) {
        return CommandRunner.run(Options.defaults().withBackend(BackendKind.HOST), processes -> {
            if (processes.size() > 1) {
                return processes.isMain()
                        ? CommandRunner.report(
                                "-g times -t is " + ranks + "; expected 1 in a job of " + processes.size()
                                        + " processes, so start one rank for each GPU",
                                CommandRunner.USAGE)
                        : CommandRunner.USAGE;
            }
            AtomicInteger status = new AtomicInteger();
            Jccl.runThreads(ranks, world -> status.set(rank.applyAsInt(world)));
            return status.get();
        });
    }

    private static boolean isOn(String flag, int value) {
        require(value == 0 || value == 1, flag, value, "0 or 1");
        return value == 1;
    }
}
