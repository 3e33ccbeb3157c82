package io.jccl.bench.driver;

import io.jccl.DataType;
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
import java.util.function.Function;

/** The sections with more ranks than cores, or more than one host. */
record ManyRanks(Settings settings, Report report) {
    private static final List<Long> SIZES = List.of(8L, 256 * Sizes.KIB, 4 * Sizes.MIB);

    private static final Cell PLAN = new Cell(Operation.ALL_REDUCE_PLAN, DataType.FLOAT32, 256, 200);

    void crowded() throws IOException {
        for (int ranks : settings.smoke ? List.of(3) : List.of(4, 8)) {
            allReduce(ranks + " ranks on 2 cores", Placement.crowded(ranks));
        }
    }

    void twoHosts() throws IOException {
        allReduce("2+2 ranks on two hosts that share 2 cores", Placement.twoHosts(2));
        measure(
                "1+1 ranks on two hosts that share 2 cores",
                Placement.twoHosts(1),
                settings.cells(Operation.BATCHES, List.of(PLAN.bytes()), PLAN.calls()),
                cell -> cell.equals(PLAN) ? Target.atLeast(20) : Target.NONE);
    }

    private void allReduce(String title, Placement placement) throws IOException {
        measure(title, placement, settings.cells(List.of(Operation.ALL_REDUCE), SIZES), cell -> Target.atLeast(1));
    }

    private void measure(String title, Placement placement, List<Cell> cells, Function<Cell, Target> target)
            throws IOException {
        if (cells.isEmpty()) {
            return;
        }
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
                        rows.add(scores.speedUp(cell, buffers.label(), jccl, rivals, target.apply(cell))));
            }
            match.finish();
        }
        rows.sort(Comparator.comparing(Table.Row::variant));
        report.add(new Table(title, List.of("JCCL, µs", "Open MPI, µs"), "Open MPI / JCCL", rows));
    }
}
