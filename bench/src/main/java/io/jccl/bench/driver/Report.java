package io.jccl.bench.driver;

import com.google.gson.GsonBuilder;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Prints Markdown as the results come, and keeps them for the end. */
final class Report {
    private final PrintStream out = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    private final List<Table> tables = new ArrayList<>();
    private final List<String> notes = new ArrayList<>();

    void add(Table table) {
        if (!table.rows().isEmpty()) {
            tables.add(table);
            out.println(table.markdown());
        }
    }

    void note(String text) {
        notes.add(text);
        out.println(text + "\n");
    }

    List<Table> tables() {
        return tables;
    }

    void summarize() {
        List<Table.Row> judged = tables.stream()
                .flatMap(table -> table.rows().stream())
                .filter(row -> row.target().exists())
                .toList();
        note("Targets met: " + judged.stream().filter(Table.Row::isMet).count() + " of " + judged.size() + ".");
    }

    /** Writes every round's values. */
    void save(Path file) throws IOException {
        Files.writeString(
                file,
                new GsonBuilder()
                        .serializeSpecialFloatingPointValues()
                        .create()
                        .toJson(Map.of("notes", notes, "tables", tables)));
    }
}
