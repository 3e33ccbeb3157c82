package io.jccl.bench.driver;

import static io.jccl.bench.rank.Sizes.KIB;
import static io.jccl.bench.rank.Sizes.MIB;

import io.jccl.DataType;
import io.jccl.bench.rank.Buffers;
import io.jccl.bench.rank.Cell;
import io.jccl.bench.rank.Library;
import io.jccl.bench.rank.Operation;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;

/** The sections that time two ranks on two cores. */
record TwoRanks(Settings settings, Report report) {
    static final String AGAINST_C = "Two ranks against C MPI: ";

    static final List<Long> SIZES =
            List.of(8L, 64L, KIB, 4 * KIB, 16 * KIB, 64 * KIB, 256 * KIB, MIB, 4 * MIB, 64 * MIB);
    static final List<Long> FEW_SIZES = List.of(8L, KIB, 16 * KIB, 256 * KIB, 4 * MIB, 64 * MIB);
    private static final List<Operation> ALL_REDUCE = List.of(Operation.ALL_REDUCE);

    void collectives() throws IOException {
        againstC(settings.cells(Operation.COLLECTIVES, SIZES), settings.buffers(Buffers.values()));
    }

    void patterns() throws IOException {
        List<Cell> cells = new ArrayList<>(settings.cells(Operation.EXCHANGES, SIZES));
        cells.addAll(settings.cells(List.of(Operation.ASYNC_ALL_REDUCE), SIZES));
        cells.addAll(settings.cells(Operation.BATCHES, List.of(Targets.BATCH_BYTES), Targets.BATCH_CALLS));
        againstC(cells, settings.buffers(Buffers.DIRECT, Buffers.ALLOCATED));
    }

    void againstC(List<Cell> cells, List<Buffers> kinds) throws IOException {
        if (cells.isEmpty() || kinds.isEmpty()) {
            return;
        }
        try (Match match = new Match(settings)) {
            Map<Buffers, Contender> ours = new EnumMap<>(Buffers.class);
            for (Buffers buffers : kinds) {
                ours.put(buffers, match.addJava("JCCL", Placement.pair(), Library.Kind.JCCL, buffers));
            }
            List<Contender> rivals = new ArrayList<>(List.of(match.addC("Open MPI", Placement.pair(), "open-mpi")));
            if (!settings.smoke) {
                rivals.add(match.addC("MPICH", Placement.mpichPair(), "mpich"));
            }
            if (!settings.smoke && Placement.hasIntelMpi()) {
                rivals.add(match.addC("Intel MPI", Placement.intelPair(), "intel-mpi"));
            }
            List<String> columns = new ArrayList<>(List.of("JCCL, µs"));
            rivals.forEach(rival -> columns.add(rival.name + ", µs"));
            match.preview(cells);
            for (Operation operation : Operation.values()) {
                List<Table.Row> rows = new ArrayList<>();
                for (Cell cell : cells) {
                    if (cell.operation() == operation) {
                        Scores scores = match.play(cell);
                        ours.forEach((buffers, jccl) -> rows.add(
                                scores.speedUp(cell, buffers.label(), jccl, rivals, Targets.againstC(cell, buffers))));
                    }
                }
                rows.sort(Comparator.comparing(Table.Row::variant));
                report.add(new Table(AGAINST_C + operation, columns, "Fastest rival / JCCL", rows));
            }
            match.finish();
        }
    }

    /** Equal bytes, so the ratio of the times is that of the bytes per second. */
    void halfFloats() throws IOException {
        List<Cell> cells = settings.cells(ALL_REDUCE, FEW_SIZES);
        List<Table.Row> rows = new ArrayList<>();
        for (Buffers buffers : settings.buffers(Buffers.ALLOCATED, Buffers.DIRECT)) {
            try (Match match = new Match(settings)) {
                Map<Contender, DataType> types = new LinkedHashMap<>();
                for (DataType type : List.of(DataType.FLOAT32, DataType.BFLOAT16, DataType.FLOAT16)) {
                    types.put(match.addJava("JCCL", Placement.pair(), Library.Kind.JCCL, buffers), type);
                }
                List<Contender> jobs = List.copyOf(types.keySet());
                for (Cell cell : cells) {
                    Scores scores = match.play(
                            job -> cell.withType(Objects.requireNonNull(types.get(job))), settings.rounds(cell));
                    for (Contender half : jobs.subList(1, jobs.size())) {
                        String variant =
                                String.valueOf(types.get(half)).toLowerCase(Locale.ROOT) + ", " + buffers.label();
                        rows.add(scores.speedUp(cell, variant, half, jobs.subList(0, 1), Target.atLeast(0.7)));
                    }
                }
                match.finish();
            }
        }
        rows.sort(Comparator.comparing(Table.Row::variant));
        report.add(new Table(
                "16-bit floats, two ranks", List.of("16-bit, µs", "float32, µs"), "Share of float32's bytes/s", rows));
    }
}
