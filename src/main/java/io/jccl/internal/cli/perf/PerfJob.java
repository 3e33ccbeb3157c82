package io.jccl.internal.cli.perf;

import io.jccl.BackendKind;
import io.jccl.Communicator;
import io.jccl.ReduceOp;
import io.jccl.internal.cli.common.CommandRunner;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.OpenOption;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** One rank's part in a run of {@code perf}, from meeting the others to the exit status, which all ranks agree on. */
final class PerfJob {
    private final Communicator world;
    private final PerfPlan plan;
    private final PerfOptions options;
    private final PerfVariables variables;
    private final Consumer<String> out;
    private final Consumer<String> errors;

    /** Only rank 0 prints. */
    PerfJob(
            Communicator world,
            PerfPlan plan,
            PerfOptions options,
            PerfVariables variables,
            Consumer<String> out,
            Consumer<String> errors) {
        this.world = world;
        this.plan = plan;
        this.options = options;
        this.variables = variables;
        this.out = world.isMain() ? out : line -> {};
        this.errors = world.isMain() ? line -> errors.accept("JCCL: " + line) : line -> {};
    }

    int run(PerfDevice device) {
        if (options.timeoutSeconds() > 0) {
            world.setTimeout(Duration.ofSeconds(options.timeoutSeconds()));
        }
        warnOfUnusedVariables();
        int color = variables.colors().applyAsInt(world.rank() / options.ranksPerProcess());
        List<PerfRank> ranks = PerfRank.gather(world, color, device);
        Collection<Long> groupSizes = ranks.stream()
                .collect(Collectors.groupingBy(PerfRank::color, Collectors.counting()))
                .values();
        if (!fits(groupSizes)) {
            return CommandRunner.USAGE;
        }
        // A sweep can be long, so a file that cannot be written is found out first.
        if (!save(() -> "", StandardOpenOption.CREATE, StandardOpenOption.APPEND)) {
            return CommandRunner.FAILED;
        }
        Communicator group = groupSizes.size() == 1 ? world : Objects.requireNonNull(world.split(color, 0));
        PerfPlan lowered = plan.within(PerfRank.memoryBytes(ranks));

        PerfReport report = new PerfReport(plan, options, ranks, out);
        report.begin(lowered.maxBytes());
        new PerfSweep(world, group, lowered, variables.spread(), options.cpuTime()).run(report::add);
        PerfReport.Speed speed = speed(report.averageBusBandwidth());
        report.end(speed);
        boolean saved = save(() -> PerfJson.of(report, speed));
        return saved && report.failures() == 0 && speed != PerfReport.Speed.TOO_SLOW
                ? CommandRunner.GOOD
                : CommandRunner.FAILED;
    }

    private void warnOfUnusedVariables() {
        variables.unused().forEach(name -> errors.accept(name + " has no effect on this run"));
        if (variables.device().isPresent() && world.backend() == BackendKind.HOST) {
            errors.accept(PerfVariables.DEVICE + " has no effect on the host back end");
        }
    }

    private boolean fits(Collection<Long> groupSizes) {
        long smallest = Collections.min(groupSizes);
        if (plan.collective().hasRoot() && plan.root() >= smallest) {
            errors.accept("-r is " + plan.root() + "; expected a rank below " + smallest);
            return false;
        }
        for (long size : groupSizes) {
            if (plan.collective() == PerfCollective.HYPERCUBE && Long.bitCount(size) != 1) {
                errors.accept("hypercube has " + size + " ranks; expected a power of 2");
                return false;
            }
        }
        return true;
    }

    /** A launcher may have passed the variable to only some ranks, and any of them can fail the run. */
    private PerfReport.Speed speed(double busBandwidth) {
        if (onAnyRank(variables.isTooSlow(busBandwidth))) {
            return PerfReport.Speed.TOO_SLOW;
        }
        return variables.minBandwidth().isPresent() ? PerfReport.Speed.ENOUGH : PerfReport.Speed.UNCHECKED;
    }

    /** Writes the JSON file, if there is to be one, on rank 0, and tells every rank whether that worked. */
    private boolean save(Supplier<String> text, OpenOption... how) {
        Path json = options.json();
        boolean failed = false;
        if (json != null && world.isMain()) {
            try {
                Files.writeString(json, text.get(), how);
            } catch (IOException e) {
                errors.accept("cannot write " + json + ": " + e);
                failed = true;
            }
        }
        return !onAnyRank(failed);
    }

    private boolean onAnyRank(boolean condition) {
        return world.allReduceLong(condition ? 1 : 0, ReduceOp.MAX) != 0;
    }
}
