package io.jccl.bench.driver;

import io.jccl.DataType;
import io.jccl.bench.rank.Buffers;
import io.jccl.bench.rank.Cell;
import io.jccl.bench.rank.Library;
import io.jccl.bench.rank.Operation;
import io.jccl.bench.rank.Sizes;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** The section that times ten times the payload and ten times the calls, and looks at the library's memory. */
record Scaling(Settings settings, Report report) {
    static final int FACTOR = 10;

    /** Two JVMs' memory drifts by about this much on its own. It is under a thousandth of the added buffers. */
    private static final double NOISE_MIB = 2;

    void measure() throws IOException {
        long bytes = settings.smoke ? Sizes.MIB : 64 * Sizes.MIB;
        int calls = settings.calls(settings.smoke ? 10 : 1000);
        List<Table.Row> byPayload = new ArrayList<>();
        List<Table.Row> memory = new ArrayList<>();
        List<Table.Row> byCalls = new ArrayList<>();
        for (Buffers buffers : settings.buffers(Buffers.ALLOCATED, Buffers.ARRAY)) {
            try (Match match = new Match(settings)) {
                match.addJava("JCCL", Placement.pair(), Library.Kind.JCCL, buffers);
                Contender growing = match.addJava("JCCL", Placement.pair(), Library.Kind.JCCL, buffers);
                if (settings.operations.contains(Operation.ALL_REDUCE)) {
                    Cell small = new Cell(Operation.ALL_REDUCE, bytes);
                    Cell large = new Cell(Operation.ALL_REDUCE, FACTOR * bytes);
                    Series first = growthMib(growing, small, 16);
                    Series further = growthMib(growing, large, 2);
                    memory.add(
                            new Table.Row(large, buffers.label(), List.of(first), further, Target.atMost(NOISE_MIB)));
                    Scores scores = match.play(job -> job.equals(growing) ? large : small, settings.rounds(4));
                    byPayload.add(scores.slowDown(large, buffers.label(), 1e3, Target.atMost(12)));
                }
                for (Operation operation : Operation.BATCHES) {
                    if (settings.operations.contains(operation)) {
                        Cell few = new Cell(operation, DataType.FLOAT32, Targets.BATCH_BYTES, calls);
                        Cell many = new Cell(operation, DataType.FLOAT32, Targets.BATCH_BYTES, FACTOR * calls);
                        Scores scores = match.play(job -> job.equals(growing) ? many : few, settings.rounds(1));
                        byCalls.add(scores.slowDown(many, buffers.label(), 1e3, Target.atMost(25)));
                    }
                }
                match.finish();
            }
        }
        String from = Sizes.format(bytes);
        String to = Sizes.format(FACTOR * bytes);
        report.add(new Table("Ten times the payload: time", List.of(from + ", ms", to + ", ms"), "Ratio", byPayload));
        report.add(new Table(
                "Ten times the payload: both ranks' memory beyond their buffers",
                List.of("Taken by the first calls, at " + from + ", MiB"),
                "Added at " + to + ", MiB",
                memory));
        report.add(new Table(
                "Ten times the calls: time",
                List.of(calls + " calls, ms", FACTOR * calls + " calls, ms"),
                "Ratio",
                byCalls));
    }

    private static Series growthMib(Contender contender, Cell cell, int calls) throws IOException {
        contender.markMemory(cell);
        contender.time(cell, 0, calls);
        return Series.of(contender.memoryGrowth() / Sizes.MIB);
    }
}
