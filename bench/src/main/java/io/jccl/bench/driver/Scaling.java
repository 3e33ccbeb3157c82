package io.jccl.bench.driver;

import io.jccl.bench.rank.Buffers;
import io.jccl.bench.rank.Cell;
import io.jccl.bench.rank.Library;
import io.jccl.bench.rank.Operation;
import io.jccl.bench.rank.Sizes;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** The section that times ten times the payload, and looks at what that does to the library's memory. */
record Scaling(Settings settings, Report report) {
    private static final int FACTOR = 10;

    /** Two JVMs' memory drifts by about this much on its own. It is under a thousandth of the added buffers. */
    private static final double NOISE_MIB = 2;

    void measure() throws IOException {
        long bytes = settings.smoke ? Sizes.MIB : 64 * Sizes.MIB;
        Cell small = new Cell(Operation.ALL_REDUCE, bytes);
        Cell large = new Cell(Operation.ALL_REDUCE, FACTOR * bytes);
        List<Table.Row> times = new ArrayList<>();
        List<Table.Row> memory = new ArrayList<>();
        for (Buffers buffers : settings.buffers(Buffers.ALLOCATED, Buffers.ARRAY)) {
            try (Match match = new Match(settings)) {
                Contender staying = match.addJava("JCCL", Placement.pair(), Library.Kind.JCCL, buffers);
                Contender growing = match.addJava("JCCL", Placement.pair(), Library.Kind.JCCL, buffers);
                Series first = growthMib(growing, small, 16);
                Series further = growthMib(growing, large, 2);
                memory.add(new Table.Row(large, buffers.label(), List.of(first), further, Target.atMost(NOISE_MIB)));

                Scores scores = match.play(job -> job.equals(growing) ? large : small, settings.rounds(4));
                Series before = scores.micros(staying).times(1e-3);
                Series after = scores.micros(growing).times(1e-3);
                times.add(new Table.Row(
                        large, buffers.label(), List.of(before, after), after.over(before), Target.atMost(12)));
                match.finish();
            }
        }
        String from = Sizes.format(small.bytes());
        String to = Sizes.format(large.bytes());
        report.add(new Table("Ten times the payload: time", List.of(from + ", ms", to + ", ms"), "Ratio", times));
        report.add(new Table(
                "Ten times the payload: both ranks' memory beyond their buffers",
                List.of("Taken by the first calls, at " + from + ", MiB"),
                "Added at " + to + ", MiB",
                memory));
    }

    private static Series growthMib(Contender contender, Cell cell, int calls) throws IOException {
        contender.markMemory(cell);
        contender.time(cell, 0, calls);
        return Series.of(contender.memoryGrowth() / Sizes.MIB);
    }
}
