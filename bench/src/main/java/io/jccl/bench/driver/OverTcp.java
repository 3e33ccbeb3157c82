package io.jccl.bench.driver;

import io.jccl.bench.rank.Buffers;
import io.jccl.bench.rank.Cell;
import io.jccl.bench.rank.Library;
import io.jccl.bench.rank.Operation;
import io.jccl.bench.rank.Sizes;
import java.io.IOException;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** JCCL's own transport between two hosts, against C Open MPI over TCP and against PyTorch's Gloo. */
record OverTcp(Settings settings, Report report) {
    private static final List<Long> SIZES = List.of(8L, 16 * Sizes.KIB, 4 * Sizes.MIB, 64 * Sizes.MIB);

    /** Below this, Gloo's time is mostly Python's. */
    private static final long GLOO_FROM_BYTES = 4 * Sizes.MIB;

    void allReduce() throws IOException {
        List<Cell> cells = settings.cells(List.of(Operation.ALL_REDUCE), SIZES);
        if (cells.isEmpty()) {
            return;
        }
        Placement placement = Placement.twoHosts(1).with(Map.of("JCCL_TRANSPORT", "tcp", "GLOO_SOCKET_IFNAME", "net0"));
        List<Table.Row> againstMpi = new ArrayList<>();
        List<Table.Row> againstGloo = new ArrayList<>();
        try (Match match = new Match(settings)) {
            Map<Buffers, Contender> ours = new EnumMap<>(Buffers.class);
            for (Buffers buffers : settings.buffers(Buffers.DIRECT, Buffers.ARRAY)) {
                ours.put(buffers, match.addJava("JCCL", placement, Library.Kind.JCCL, buffers));
            }
            List<Contender> mpi = List.of(match.addC("Open MPI", placement, "open-mpi"));
            List<Contender> gloo = settings.smoke ? List.of() : List.of(match.addGloo(placement));
            match.preview(cells);
            for (Cell cell : cells) {
                Scores scores = match.play(cell);
                Target glooTarget = cell.bytes() >= GLOO_FROM_BYTES ? Target.atLeast(1) : Target.NONE;
                ours.forEach((buffers, jccl) -> {
                    againstMpi.add(scores.speedUp(cell, buffers.label(), jccl, mpi, Target.atLeast(1)));
                    if (!gloo.isEmpty()) {
                        againstGloo.add(scores.speedUp(cell, buffers.label(), jccl, gloo, glooTarget));
                    }
                });
            }
            match.finish();
        }
        add("Open MPI", againstMpi);
        add("Gloo", againstGloo);
    }

    private void add(String rival, List<Table.Row> rows) {
        if (!rows.isEmpty()) {
            String title = "1+1 ranks on two hosts, over TCP, against " + rival;
            report.add(new Table(title, List.of("JCCL, µs", rival + ", µs"), rival + " / JCCL", rows));
        }
    }
}
