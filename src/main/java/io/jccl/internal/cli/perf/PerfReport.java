package io.jccl.internal.cli.perf;

import io.jccl.Communicator;
import io.jccl.internal.os.Build;
import io.jccl.internal.os.Host;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Collects {@code perf}'s results, and prints them in the form that parsers of nccl-tests' output expect. */
final class PerfReport {
    /** Where a rank runs. The device is -1 on the host back end. */
    record Rank(long pid, int device, String host) {
        static List<Rank> gather(Communicator world) {
            int device = world.device().isHost() ? -1 : world.device().ordinal();
            String own = ProcessHandle.current().pid() + " " + device + " " + Host.name();
            return Stream.of(world.allGatherBytes(own.getBytes(StandardCharsets.UTF_8)))
                    .map(bytes -> new String(bytes, StandardCharsets.UTF_8).split(" ", 3))
                    .map(words -> new Rank(Long.parseLong(words[0]), Integer.parseInt(words[1]), words[2]))
                    .toList();
        }

        String deviceKind() {
            return device < 0 ? "host" : "cuda";
        }
    }

    private static final String HEADING = "# %10s  %12s  %8s  %6s  %6s%s";
    private static final String HALF = "  %7s  %6s  %6s  %6s";

    final PerfPlan plan;
    final List<Rank> ranks;
    final List<PerfLine> lines = new ArrayList<>();
    final Instant began = Instant.now();

    private final Consumer<String> out;

    PerfReport(PerfPlan plan, List<Rank> ranks, Consumer<String> out) {
        this.plan = plan;
        this.ranks = ranks;
        this.out = out;
    }

    void begin() {
        print("# JCCL version %s", Build.version());
        print("# Collective test starting: %s", plan.program());
        print(
                "# nThread 1 nGpus 1 minBytes %d maxBytes %d step: %s warmup iters: %d iters: %d agg iters: 1 validation: %d graph: 0",
                plan.minBytes(),
                plan.maxBytes(),
                plan.stepFactor() > 1 ? plan.stepFactor() + "(factor)" : plan.stepBytes() + "(bytes)",
                plan.warmUps(),
                plan.iterations(),
                plan.checks());
        if (!plan.collective().worksInPlace()) {
            print("# This collective cannot run in place, so both halves time the same call.");
        }
        print("#");
        print("# Using devices");
        for (int i = 0; i < ranks.size(); i++) {
            Rank rank = ranks.get(i);
            print(
                    "#  Rank %2d Group  0 Pid %6d on %10s device %2d %s",
                    i, rank.pid(), rank.host(), rank.device(), rank.deviceKind());
        }
        print("#");
        print(HEADING, "", "", "", "", "", format("%23s%31s", "out-of-place", "in-place"));
        print(
                HEADING,
                "size",
                "count",
                "type",
                "redop",
                "root",
                format(HALF, "time", "algbw", "busbw", "#wrong").repeat(2));
        print(
                HEADING,
                "(B)",
                "(elements)",
                "",
                "",
                "",
                format(HALF, "(us)", "(GB/s)", "(GB/s)", "").repeat(2));
    }

    void add(PerfLine line) {
        lines.add(line);
        print(
                "%12d  %12d  %8s  %6s  %6d%s%s",
                line.bytes(),
                line.count(),
                line.type(),
                line.op(),
                line.root(),
                half(line.outOfPlace()),
                half(line.inPlace()));
    }

    void end() {
        print("# Out of bounds values : %d %s", failures(), failures() == 0 ? "OK" : "FAILED");
        print("# Avg bus bandwidth    : %g ", averageBusBandwidth());
        print("#");
        print("# Collective test concluded: %s", plan.program());
    }

    /** The halves of lines that had any wrong element. */
    long failures() {
        return halves().filter(half -> half.wrong().orElse(0) > 0).count();
    }

    double averageBusBandwidth() {
        return halves().mapToDouble(PerfLine.Half::busBandwidth).average().orElse(0);
    }

    private Stream<PerfLine.Half> halves() {
        return lines.stream().flatMap(line -> Stream.of(line.outOfPlace(), line.inPlace()));
    }

    private static String half(PerfLine.Half half) {
        return format(
                HALF,
                fit(half.micros(), 7),
                fit(half.algorithmBandwidth(), 6),
                fit(half.busBandwidth(), 6),
                half.wrong().isPresent() ? half.wrong().getAsLong() : "N/A");
    }

    /** Drops decimals until the number fits its column. */
    private static String fit(double value, int width) {
        String text = format("%.2f", value);
        text = text.length() > width ? format("%.1f", value) : text;
        return text.length() > width ? format("%.0f", value) : text;
    }

    @SuppressWarnings("AnnotateFormatMethod") // The library does not depend on Error Prone's annotations.
    private void print(String pattern, Object... values) {
        out.accept(format(pattern, values));
    }

    /** Parsers expect a decimal point in any locale. */
    @SuppressWarnings("AnnotateFormatMethod")
    private static String format(String pattern, Object... values) {
        return String.format(Locale.ROOT, pattern, values);
    }
}
