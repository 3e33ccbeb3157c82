package io.jccl.bench.driver;

import io.jccl.bench.rank.Buffers;
import io.jccl.bench.rank.Cell;
import io.jccl.bench.rank.Library;
import io.jccl.bench.rank.Operation;
import io.jccl.bench.rank.Sizes;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** The sections with more ranks than cores. */
record ManyRanks(Settings settings, Report report) {
    private static final List<Long> SIZES = List.of(8L, 256 * Sizes.KIB, 4 * Sizes.MIB);

    void crowded() throws IOException {
        for (int ranks : settings.smoke ? List.of(3) : List.of(4, 8)) {
            measure(ranks + " ranks on 2 cores", Placement.crowded(ranks));
        }
    }

    void twoHosts() throws IOException {
        measure("2+2 ranks on two hosts that share 2 cores", Placement.twoHosts());
    }

    private void measure(String title, Placement placement) throws IOException {
        List<Cell> cells = settings.cells(List.of(Operation.ALL_REDUCE), SIZES);
        List<Table.Row> rows = new ArrayList<>();
        try (Match match = new Match(settings)) {
            Map<Buffers, Contender> ours = new EnumMap<>(Buffers.class);
            for (Buffers buffers : settings.buffers(Buffers.ALLOCATED, Buffers.ARRAY)) {
                ours.put(buffers, match.addJava("JCCL", placement, Library.Kind.JCCL, buffers));
            }
            List<Contender> rivals = List.of(match.addC("Open MPI", placement, "open-mpi"));
            match.preview(cells);
            for (Cell cell : cells) {
                Scores scores = match.play(cell);
                ours.forEach((buffers, jccl) ->
                        rows.add(scores.speedUp(cell, buffers.label(), jccl, rivals, Target.atLeast(1))));
            }
            match.finish();
        }
        rows.sort(Comparator.comparing(Table.Row::variant));
        report.add(new Table(title, List.of("JCCL, µs", "Open MPI, µs"), "Open MPI / JCCL", rows));
    }
}
