package io.jccl.bench.driver;

import io.jccl.bench.rank.Buffers;
import io.jccl.bench.rank.Cell;
import io.jccl.bench.rank.Library;
import io.jccl.bench.rank.Operation;
import io.jccl.bench.rank.Sizes;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The sections that time the NCCL back end against a C program on the same libraries. */
record OnNccl(Settings settings, Report report) {
    private static final Map<String, String> NCCL_BACK_END = Map.of("JCCL_BACKEND", "nccl");

    static final List<Operation> PLANS = List.of(Operation.EXCHANGE_PLAN, Operation.ALL_REDUCE_PLAN);

    void overhead() throws IOException {
        Placement placement = Placement.pair().with(NCCL_BACK_END).with(instantLibraries());
        List<Cell> cells = new ArrayList<>(settings.cells(Operation.COLLECTIVES, List.of(Sizes.KIB)));
        cells.addAll(settings.cells(PLANS, List.of(Targets.BATCH_BYTES), Targets.BATCH_CALLS));
        List<Cell> onStream = settings.cells(List.of(Operation.STREAM_ALL_REDUCE), List.of(Sizes.KIB));
        List<Table.Row> issuing = new ArrayList<>();
        List<Table.Row> times = new ArrayList<>();
        List<Table.Row> garbage = new ArrayList<>();
        try (Match match = new Match(settings)) {
            Contender jccl = match.addJava("JCCL", placement, Library.Kind.JCCL, Buffers.ALLOCATED);
            Contender c = match.addC("The C program", placement, "nccl");
            match.preview(cells);
            for (Cell cell : cells) {
                Scores scores = match.play(cell);
                int calls = cell.operation() == Operation.EXCHANGE_PLAN ? 2 : cell.calls();
                boolean plan = PLANS.contains(cell.operation());
                String variant = plan ? "each of " + calls + " calls" : "";
                int mostNanos = plan ? 100 : cell.operation() == Operation.ALL_REDUCE ? 300 : 250;
                Series ours = scores.micros(jccl).times(1e3 / calls);
                Series theirs = scores.micros(c).times(1e3 / calls);
                times.add(new Table.Row(
                        cell, variant, List.of(ours, theirs), ours.minus(theirs), Target.atMost(mostNanos)));
                garbage.add(new Table.Row(
                        cell, variant, List.of(), scores.heapBytes(jccl).times(1.0 / calls), Target.atMost(0)));
            }
            for (Cell cell : onStream) {
                Scores scores = match.play(cell);
                Series added = scores.micros(jccl).minus(scores.micros(c)).times(1e3);
                issuing.add(new Table.Row(cell, "", List.of(added), scores.cudaCalls(jccl), Target.atMost(3)));
            }
            match.finish();
        }
        String title = " of a blocking or planned call, on a stand-in NCCL that returns at once";
        report.add(new Table("The cost" + title, List.of("JCCL, ns", "C, ns"), "JCCL - C, ns", times));
        report.add(new Table("The garbage" + title, List.of(), "Heap bytes per call", garbage));
        report.add(new Table(
                "What async(stream) adds to a bare ncclAllReduce, on the same stand-in",
                List.of("JCCL - C, ns"),
                "CUDA calls added",
                issuing));
    }

    void bandwidth() throws IOException {
        if (System.getenv("JCCL_EMULATOR_GPUS") != null) {
            report.note("Bus bandwidth on GPUs is not measured: emulated GPUs give no bandwidth figure.");
            return;
        }
        int gpus = countGpus();
        if (gpus == 0) {
            report.note("Bus bandwidth on GPUs is not measured: nvidia-smi finds no GPU.");
            return;
        }
        Placement placement = Placement.unbound(gpus).with(NCCL_BACK_END);
        List<Cell> cells = settings.cells(
                Operation.COLLECTIVES.stream()
                        .filter(each -> each != Operation.BARRIER)
                        .toList(),
                List.of(Sizes.MIB, 16 * Sizes.MIB, 256 * Sizes.MIB));
        List<Table.Row> rows = new ArrayList<>();
        try (Match match = new Match(settings)) {
            Contender jccl = match.addJava("JCCL", placement, Library.Kind.JCCL, Buffers.ALLOCATED);
            Contender c = match.addC("The C program", placement, "nccl");
            // The calls that are timed are too few to get the JVM's side of them compiled.
            for (Operation operation :
                    cells.stream().map(Cell::operation).distinct().toList()) {
                match.play(new Cell(operation, Sizes.KIB));
            }
            for (Cell cell : cells) {
                Scores scores = match.play(cell);
                // One GPU has no bus, so its figure is the algorithm's bandwidth.
                double kilobytes =
                        cell.bytes() / 1e3 * (gpus == 1 ? 1 : cell.operation().busFactor(gpus));
                Series ours = scores.micros(jccl).inverse().times(kilobytes);
                Series theirs = scores.micros(c).inverse().times(kilobytes);
                Target target = cell.bytes() >= Sizes.MIB ? Target.atLeast(0.99) : Target.NONE;
                rows.add(new Table.Row(cell, "", List.of(ours, theirs), ours.over(theirs), target));
            }
            match.finish();
        }
        String title = gpus == 1 ? "Algorithm bandwidth on one GPU" : "Bus bandwidth on " + gpus + " GPUs";
        report.add(new Table(title, List.of("JCCL, GB/s", "C, GB/s"), "JCCL / C", rows));
    }

    /** Preloading wins even over a toolkit that JavaCPP finds by its full name. */
    private static Map<String, String> instantLibraries() throws IOException {
        Path folder = Programs.TARGET.resolve("native/instant");
        try (Stream<Path> libraries = Files.list(folder)) {
            String names =
                    libraries.map(library -> library.getFileName().toString()).collect(Collectors.joining(" "));
            String inherited = System.getenv("LD_LIBRARY_PATH");
            return Map.of("LD_PRELOAD", names, "LD_LIBRARY_PATH", folder + (inherited == null ? "" : ":" + inherited));
        }
    }

    /** The machine's GPUs, or as many of them as {@code CUDA_VISIBLE_DEVICES} lists. */
    private static int countGpus() throws IOException {
        Process list = new ProcessBuilder("sh", "-c", "nvidia-smi --list-gpus")
                .redirectErrorStream(true)
                .start();
        String output = new String(list.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        int present =
                (int) output.lines().filter(line -> line.startsWith("GPU ")).count();
        String visible = System.getenv("CUDA_VISIBLE_DEVICES");
        return visible == null ? present : Math.min(present, visible.isBlank() ? 0 : visible.split(",", -1).length);
    }
}
