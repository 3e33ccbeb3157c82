package io.jccl.faults;

import static io.jccl.testing.Conditions.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.faults.TcpHosts.Layout;
import io.jccl.faults.Victim.Fault;
import io.jccl.faults.Victim.Phase;
import io.jccl.testing.Job;
import io.jccl.testing.Outcome;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Every fault, on rank 0 and on another, in every phase, on both back ends, with and without a launcher, and over TCP.
 * Each cell over TCP has one of four layouts, and four seeds in a row give it each.
 * {@code -Djccl.test.seed} also picks another sample, and {@code -Djccl.test.cells} the cells whose names match.
 */
class FaultMatrixIT {
    private static final int RANKS = 3;
    private static final long SEED = Long.getLong("jccl.test.seed", 1);
    private static final Duration TIMEOUT = Duration.ofSeconds(4);
    private static final Duration SLACK = Duration.ofSeconds(5);

    /** A sample has one of them, by its seed. */
    private static final List<Phase> SMALL_CALLS =
            List.of(Phase.PLAN, Phase.SEND_RECV, Phase.SMALL_CALL, Phase.MAILBOX, Phase.UNEVEN);

    record Cell(
            Fault fault,
            int culprit,
            Phase phase,
            boolean nccl,
            boolean mpirun,
            @Nullable Layout layout) {
        boolean tcp() {
            return layout != null;
        }

        int ranks() {
            return tcp() ? layout.machines.length() : RANKS;
        }

        /** A rank cannot skip the second half of init, and skipping close is exiting. */
        boolean makesSense() {
            return fault != Fault.SKIP || (phase != Phase.LATE_INIT && phase != Phase.CLOSE);
        }

        /** Whether the survivors must learn of it at once. They then get a timeout that cannot come to their aid. */
        boolean isNoticed() {
            return fault != Fault.STOP && fault != Fault.SKIP && phase != Phase.EARLY_INIT;
        }

        /** Rank 0's end of the link exists before the others have connected to it. */
        boolean mayBeUnlinked() {
            return phase == Phase.LATE_INIT && culprit == 0 && !mpirun;
        }

        @Override
        public String toString() {
            return fault + " of rank " + culprit + " in " + phase + (nccl ? ", emulated" : ", host")
                    + (mpirun ? ", mpirun" : ", env") + (tcp() ? ", tcp, " + layout : "");
        }
    }

    @TempDir
    Path folder;

    static List<Cell> all() {
        List<Cell> cells = new ArrayList<>();
        for (Fault fault : Fault.values()) {
            for (Phase phase : Phase.values()) {
                for (int bits = 0; bits < 8; bits++) {
                    cells.add(new Cell(fault, bits & 2, phase, (bits & 1) != 0, (bits & 4) != 0, null));
                }
                for (int culprit = 0; culprit <= 2; culprit += 2) {
                    List<Layout> layouts = List.of(Layout.values());
                    Layout layout = layouts.get(Math.floorMod(SEED + culprit + cells.size() / 10, layouts.size()));
                    cells.add(new Cell(fault, culprit, phase, false, false, layout));
                }
            }
        }
        String wanted = System.getProperty("jccl.test.cells", ".*");
        return cells.stream()
                .filter(cell -> cell.makesSense() && cell.toString().matches(wanted))
                .toList();
    }

    /** Cells that between them have every fault, init, close, a large call on one back end and a small one on the other. */
    static List<Cell> sample() {
        List<Cell> cells = new ArrayList<>(all());
        cells.removeIf(Cell::tcp);
        Collections.shuffle(cells, new Random(SEED));
        // It fits the fewest phases, so it chooses first.
        cells.sort(Comparator.comparing(cell -> cell.fault() != Fault.SKIP));
        Phase small = SMALL_CALLS.get(Math.floorMod(SEED / 2, SMALL_CALLS.size()));
        cells.removeIf(cell -> (cell.phase() == Phase.LARGE_CALL || SMALL_CALLS.contains(cell.phase()))
                && cell.phase() != (cell.nccl() == (SEED % 2 == 0) ? Phase.LARGE_CALL : small));
        List<Cell> sample = new ArrayList<>();
        for (Cell cell : cells) {
            if (sample.stream().noneMatch(other -> other.fault() == cell.fault() || other.phase() == cell.phase())) {
                sample.add(cell);
            }
        }
        return sample;
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("sample")
    void aSampleOfFaultsEndsTheJobAndNamesTheCulprit(Cell cell) throws IOException {
        check(cell);
    }

    @Tag("slow")
    @ParameterizedTest(name = "{0}")
    @MethodSource("all")
    void everyFaultEndsTheJobAndNamesTheCulprit(Cell cell) throws IOException {
        check(cell);
    }

    private void check(Cell cell) throws IOException {
        Notes notes = new Notes(Files.createDirectory(folder.resolve("notes")));
        Path temporary = Files.createDirectory(folder.resolve("tmp"));
        try (TcpHosts hosts = cell.tcp()
                        ? new TcpHosts(cell.layout(), Files.createDirectory(folder.resolve("hosts")))
                        : null;
                Cluster cluster = start(cell, hosts, () -> job(cell, notes, temporary))) {
            cluster.awaitNote(notes, "fault");
            if (cell.fault() == Fault.STOP) {
                killStoppedRank(cell, notes);
            }
            List<Outcome> outcomes = cluster.awaitAll();
            eventually("every rank to end", () -> IntStream.range(0, cell.ranks())
                    .allMatch(rank -> Cluster.hasEnded(notes, rank)));
            notes.write("ended", "");
            String output = cluster.output();

            assertThat(notes.has("wrong")).as(() -> notes.text("wrong")).isFalse();
            assertThat(notes.between("fault", "ended")).as(output).isLessThan(TIMEOUT.plus(SLACK));
            assertThat(output)
                    .doesNotContain(
                            "A fatal error has been detected", "is stuck in native code", "the communicator is closed")
                    .doesNotContainPattern("gpu emulator: (?!leaked)");
            assertThat(temporary).isEmptyDirectory();
            try (Stream<Path> shared = Files.list(Path.of("/dev/shm"))) {
                assertThat(shared).noneMatch(file -> file.toString().contains("jccl"));
            }
            if (cell.phase() != Phase.CLOSE) {
                checkDiagnosis(cell, notes, outcomes);
            }
        }
    }

    private static Cluster start(Cell cell, @Nullable TcpHosts hosts, Supplier<Job> job) {
        if (hosts != null) {
            return Cluster.withoutLauncher(cell.ranks(), hosts.address(), rank -> hosts.place(rank, job.get()));
        }
        return cell.mpirun() ? Cluster.of(job.get().mpirun(RANKS)) : Cluster.withoutLauncher(RANKS, rank -> job.get());
    }

    private static Job job(Cell cell, Notes notes, Path temporary) {
        int delayMillis = new Random(SEED + cell.toString().hashCode()).nextInt(40);
        // A call of 64 MiB among three ranks on two cores can itself take seconds, so only silence gets a short
        // timeout.
        Duration timeout = cell.isNoticed() ? Duration.ofMinutes(1) : TIMEOUT;
        Job job = Cluster.program(Victim.class, notes, cell.fault(), cell.phase(), cell.culprit(), delayMillis)
                .jvm("-Djava.io.tmpdir=" + temporary)
                // The unpacked glue is a cache, which is meant to outlive the job.
                .jvm("-Dorg.bytedeco.javacpp.cachedir="
                        + Path.of("target", "javacpp-cache").toAbsolutePath())
                .env("JCCL_TIMEOUT", timeout.toMillis() + "ms");
        return cell.nccl() ? Cluster.onEmulatedGpus(job, RANKS) : job;
    }

    /** Nothing else ends a stopped rank. After a clean close, MPI's finalize waits for it without limit, by design. */
    private static void killStoppedRank(Cell cell, Notes notes) {
        if (cell.phase() == Phase.CLOSE && cell.mpirun()) {
            Ranks.sleep(1000);
        } else {
            eventually("the survivors to end", () -> survivors(cell).allMatch(rank -> Cluster.hasEnded(notes, rank)));
        }
        ProcessHandle.of(Long.parseLong(notes.text("pid." + cell.culprit()))).ifPresent(ProcessHandle::destroyForcibly);
    }

    private static void checkDiagnosis(Cell cell, Notes notes, List<Outcome> outcomes) {
        String diagnosis = diagnosis(cell);
        if (!cell.mpirun()) {
            survivors(cell)
                    .forEach(rank -> assertThat(outcomes.get(rank).failed()).containsPattern(diagnosis));
        } else if (cell.phase() != Phase.EARLY_INIT || cell.fault() == Fault.STOP) {
            // The culprit's own output is in there too, and could match although the others were never told.
            assertThat(outcomes.get(0).failed())
                    .containsPattern(diagnosis)
                    .doesNotContainPattern("rank [^" + cell.culprit() + "] \\(" + Cluster.HOST + "\\) (died|exited)");
        } else {
            // The launcher sees the rank end, and ends the rest before they have anything to say.
            outcomes.get(0).failed();
        }
        survivors(cell).mapToObj(rank -> "threw." + rank).filter(notes::has).forEach(note -> {
            assertThat(notes.text(note)).containsPattern(diagnosis);
            assertThat(notes.text(note.replace("threw", "blame")))
                    .as(notes.text(note))
                    .matches(blame(cell));
            if (cell.isNoticed()) {
                assertThat(notes.between("fault", note)).isLessThan(Duration.ofSeconds(2));
            }
        });
        // A launcher may end the survivors before they throw.
        if (!cell.mpirun()) {
            assertThat(notes.has("blame." + Victim.WITNESS)).isTrue();
        }
    }

    /** A pattern for the exception's reason and ranks. */
    private static String blame(Cell cell) {
        String culprit = " \\[" + cell.culprit() + "]";
        if (cell.phase() == Phase.EARLY_INIT) {
            // MPI does not say who is missing.
            return cell.mpirun() ? "TIMEOUT \\[]" : "TIMEOUT" + culprit;
        }
        boolean inInit = cell.phase() == Phase.LATE_INIT;
        String overTheLink =
                switch (cell.fault()) {
                    case KILL -> "RANK_DIED" + culprit;
                    // Between machines it may stop with one peer served. The others then never make the next call
                    // either.
                    case STOP -> "TIMEOUT" + (cell.tcp() ? " \\[(\\d, )*" + cell.culprit() + "(, \\d)*]" : culprit);
                    case THROW -> (inInit ? "(ABORTED|INTERRUPTED)" : "ABORTED") + culprit;
                    case EXIT -> (inInit ? "(RANK_DIED|RANK_LEFT)" : "RANK_LEFT") + culprit;
                    case SKIP ->
                        cell.phase().isPairwise()
                                ? "TIMEOUT" + culprit
                                : "MISMATCH \\[(\\d, " + cell.culprit() + "|" + cell.culprit() + ", \\d)]";
                };
        // With no link, a rank cannot ask who is missing.
        return overTheLink + (cell.mayBeUnlinked() ? "|(RANK_DIED|TIMEOUT)" + culprit + "|TIMEOUT \\[]" : "");
    }

    private static String diagnosis(Cell cell) {
        if (cell.phase() == Phase.EARLY_INIT) {
            return "init (timed out after 4 s|failed): (a )?rank .* was \\w+ing ";
        }
        String culprit = "rank " + cell.culprit() + " \\(" + Cluster.HOST + "\\) ";
        String unlinked =
                "|init.*" + culprit + "(was lost before the control link was made|has left or was never reached)"
                        + "|init .* was waiting for rank 0's address";
        return overTheLink(cell, culprit) + (cell.mayBeUnlinked() ? unlinked : "");
    }

    private static String overTheLink(Cell cell, String culprit) {
        return switch (cell.fault()) {
            case KILL -> culprit + "died";
            case STOP -> "timed out after 4 s: .*" + culprit + "is not answering";
            case THROW -> culprit + "(aborted: it threw .*a planted fault|was interrupted in init)";
            case EXIT ->
                culprit
                        + switch (cell.phase()) {
                            case LATE_INIT -> "(died|exited)";
                            // A mailbox's goodbye is the same for a close and an exit.
                            case MAILBOX -> "(has left without (sending|receiving)|exited during a mailbox send)";
                            default -> "exited";
                        };
            case SKIP ->
                cell.phase().isPairwise()
                        ? "timed out after 4 s: .*" + culprit + "is in barrier"
                        : "calls do not match: .*rank " + cell.culprit() + " called barrier";
        };
    }

    private static IntStream survivors(Cell cell) {
        return IntStream.range(0, cell.ranks()).filter(rank -> rank != cell.culprit());
    }
}
