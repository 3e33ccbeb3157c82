package io.jccl.internal.cli.check;

import io.jccl.Communicator;
import io.jccl.DataType;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Gathers what the ranks found, and has rank 0 print the progress line and the closing table. */
final class CheckReport {
    private static final List<String> HEADINGS =
            Stream.of(DataType.values()).map(DataType::name).toList();
    private static final int NAME_WIDTH = 29;
    private static final int MAX_FAULTS_SHOWN = 10;

    private final Communicator world;
    private final PrintStream out;
    private final List<String> table = new ArrayList<>();
    private final List<String> faults = new ArrayList<>();
    private String separator = "checking:  ";
    private int cells;

    CheckReport(Communicator world, PrintStream out) {
        this.world = world;
        this.out = out;
        table.add(row("", HEADINGS));
    }

    /** Adds to the progress line, which never goes back, so that a log shows where a job hung. */
    void begin(String method) {
        print(separator + method);
        separator = ", ";
    }

    /** Runs a check that has a row of one cell, and gives this rank's first fault or "". */
    void check(String name, Supplier<String> firstFault) {
        begin(name);
        addRow(name, List.of(firstFault.get()));
    }

    /** Every rank calls it with its first fault in each cell, or "". */
    void addRow(String name, List<String> mine) {
        List<String> verdicts = new ArrayList<>(Collections.nCopies(mine.size(), "ok"));
        byte[][] all = world.allGatherBytes(String.join("\n", mine).getBytes(StandardCharsets.UTF_8));
        for (int rank = 0; rank < all.length; rank++) {
            String[] theirs = new String(all[rank], StandardCharsets.UTF_8).split("\n", -1);
            for (int cell = 0; cell < mine.size(); cell++) {
                // The reports travel by the collectives under test, so one may itself be damaged.
                String fault = theirs.length == mine.size() ? theirs[cell] : "its report arrived damaged";
                if (!fault.isEmpty() && verdicts.set(cell, "WRONG").equals("ok")) {
                    faults.add(name + " on rank " + rank + ": " + fault);
                }
            }
        }
        cells += mine.size();
        table.add(row(name, verdicts));
    }

    /** Prints the table, and tells whether everything was right. */
    boolean finish() {
        print("\n\n" + String.join("\n", table) + "\n\n");
        faults.stream().limit(MAX_FAULTS_SHOWN).forEach(fault -> print(fault + "\n"));
        print(
                faults.isEmpty()
                        ? "all " + cells + " checks passed\n"
                        : faults.size() + " of " + cells + " checks FAILED\n");
        return faults.isEmpty();
    }

    private static String row(String name, List<String> texts) {
        StringBuilder row = new StringBuilder(pad(name, NAME_WIDTH));
        for (int cell = 0; cell < texts.size(); cell++) {
            row.append(pad(
                    texts.get(cell),
                    Math.max("WRONG".length(), HEADINGS.get(cell).length()) + 1));
        }
        return row.toString().stripTrailing();
    }

    private static String pad(String text, int width) {
        return text + " ".repeat(width - text.length());
    }

    private void print(String text) {
        if (world.isMain()) {
            out.print(text);
            out.flush();
        }
    }
}
