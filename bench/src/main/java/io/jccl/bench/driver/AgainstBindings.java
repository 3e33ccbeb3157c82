package io.jccl.bench.driver;

import static io.jccl.bench.rank.Sizes.KIB;
import static io.jccl.bench.rank.Sizes.MIB;

import io.jccl.bench.rank.Buffers;
import io.jccl.bench.rank.Cell;
import io.jccl.bench.rank.Library;
import io.jccl.bench.rank.Operation;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** The section that times two ranks against Open MPI's Java bindings: an allreduce, and a whole solver. */
record AgainstBindings(Settings settings, Report report) {
    /** A plane of the grid that has the target. On larger grids the arithmetic, which both share, takes most of the time. */
    private static final long SMALL_PLANE = 8 * 8 * Double.BYTES;

    private static final List<Long> PLANES = List.of(SMALL_PLANE, 2 * KIB, 8 * KIB);

    /** The exact solution's largest value is 1/64. */
    private static final double MOST_ERROR = 1e-12;

    void measure() throws IOException {
        List<Cell> allReduces = settings.cells(List.of(Operation.ALL_REDUCE), TwoRanks.FEW_SIZES);
        List<Cell> grids = settings.cells(List.of(Operation.POISSON), settings.smoke ? List.of(SMALL_PLANE) : PLANES);
        List<Table.Row> calls = new ArrayList<>();
        List<Table.Row> iterations = new ArrayList<>();
        for (Buffers buffers : settings.buffers(Buffers.ARRAY, Buffers.DIRECT)) {
            boolean arrays = buffers == Buffers.ARRAY;
            List<Cell> cells = new ArrayList<>(allReduces);
            cells.addAll(arrays ? grids : List.of());
            if (cells.isEmpty()) {
                continue;
            }
            try (Match match = new Match(settings)) {
                Contender jccl = match.addJava("JCCL", Placement.pair(), Library.Kind.JCCL, buffers);
                Contender bindings = match.addJava("The bindings", Placement.pair(), Library.Kind.BINDINGS, buffers);
                match.preview(cells);
                for (Cell cell : cells) {
                    Scores scores = match.play(cell);
                    if (cell.operation() == Operation.POISSON) {
                        iterations.add(perIteration(cell, scores, jccl, bindings));
                    } else {
                        Target target = arrays ? Target.atLeast(cell.bytes() == 4 * MIB ? 10 : 2) : Target.NONE;
                        calls.add(scores.speedUp(cell, buffers.label(), jccl, List.of(bindings), target));
                    }
                }
                match.finish();
            }
        }
        report.add(table("Two ranks against Open MPI's Java bindings", calls));
        report.add(table("One iteration of the Poisson example, against the same solver on the bindings", iterations));
    }

    static Table table(String title, List<Table.Row> rows) {
        return new Table(title, List.of("JCCL, µs", "Bindings, µs"), "Bindings / JCCL", rows);
    }

    private static Table.Row perIteration(Cell cell, Scores scores, Contender jccl, Contender bindings)
            throws IOException {
        Contender.Outcome outcome = jccl.outcome();
        Contender.Outcome rivals = bindings.outcome();
        // A sum of two numbers has one order, so two ranks agree to the last bit.
        if (!outcome.equals(rivals) || outcome.error() > MOST_ERROR) {
            throw new IOException("the solvers should agree, with an error of at most " + MOST_ERROR
                    + ", but JCCL's reached " + outcome + " and the bindings' " + rivals);
        }
        Series ours = scores.micros(jccl).times(1.0 / outcome.iterations());
        Series theirs = scores.micros(bindings).times(1.0 / outcome.iterations());
        return new Table.Row(
                cell,
                cell.side() + "³ points, " + outcome.iterations() + " iterations",
                List.of(ours, theirs),
                theirs.over(ours),
                cell.bytes() == SMALL_PLANE ? Target.atLeast(1.3) : Target.NONE);
    }
}
