package io.jccl.bench.driver;

import io.jccl.bench.rank.Buffers;
import io.jccl.bench.rank.Cell;
import io.jccl.bench.rank.Library;
import io.jccl.bench.rank.Operation;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** The section that times two ranks' uneven collectives against their even forms. */
record UnevenBlocks(Settings settings, Report report) {
    void measure() throws IOException {
        List<Cell> cells = settings.cells(Operation.UNEVEN, TwoRanks.FEW_SIZES);
        List<Table.Row> rows = new ArrayList<>();
        for (Buffers buffers : settings.buffers(Buffers.values())) {
            try (Match match = new Match(settings)) {
                match.addJava("JCCL", Placement.pair(), Library.Kind.JCCL, buffers);
                Contender uneven = match.addJava("JCCL", Placement.pair(), Library.Kind.JCCL, buffers);
                // Both jobs preview both forms, so that their compilers start from the same profile.
                match.preview(cells.stream()
                        .flatMap(cell -> Stream.of(cell.even(), cell))
                        .toList());
                for (Cell cell : cells) {
                    Scores scores = match.play(job -> job.equals(uneven) ? cell : cell.even(), settings.rounds(cell));
                    rows.add(scores.slowDown(cell, buffers.label(), 1, Target.atMost(1.2)));
                }
                match.finish();
            }
        }
        rows.sort(Comparator.comparing(row -> row.cell().operation()));
        report.add(new Table(
                "Blocks that differ by one element, two ranks",
                List.of("Even, µs", "Uneven, µs"),
                "Uneven / even",
                rows));
    }
}
