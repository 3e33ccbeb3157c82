package io.jccl.bench.driver;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.jccl.DataType;
import io.jccl.bench.jmh.Harness;
import io.jccl.bench.rank.BindingsStartup;
import io.jccl.bench.rank.Buffers;
import io.jccl.bench.rank.Cell;
import io.jccl.bench.rank.JcclStartup;
import io.jccl.bench.rank.Operation;
import io.jccl.bench.rank.Sizes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** The sections that run jobs from start to end. */
record WholeJobs(Settings settings, Report report) {
    void startUp() throws IOException {
        List<Class<?>> programs = List.of(JcclStartup.class, BindingsStartup.class);
        int rounds = settings.rounds(3);
        double[][] seconds = new double[2][rounds];
        // Round -1 fills the file caches.
        for (int round = settings.smoke ? 0 : -1; round < rounds; round++) {
            for (int place = 0; place < 2; place++) {
                int i = (round + place) & 1;
                seconds[i][Math.max(0, round)] = run(programs.get(i));
            }
        }
        Series ours = Series.of(seconds[0]);
        Series theirs = Series.of(seconds[1]);
        Table.Row row = new Table.Row(
                new Cell(Operation.BARRIER, 0), "", List.of(ours, theirs), ours.minus(theirs), Target.atMost(0.3));
        report.add(new Table(
                "Start-up: mpirun -np 2 of a program with one barrier",
                List.of("JCCL, s", "Bindings, s"),
                "JCCL - bindings, s",
                List.of(row)));
    }

    void jmh() throws IOException {
        Path json = Programs.TARGET.resolve("jmh.json");
        Files.deleteIfExists(json);
        List<String> arguments = new ArrayList<>(List.of("--json=" + json, "--iterations=" + settings.rounds(2)));
        arguments.add("--op="
                + commas(
                        settings.operations.stream().filter(Operation::suitsJmh).toList()));
        arguments.add("--size=" + commas(settings.sizes(List.of(8L, 16 * Sizes.KIB, 4 * Sizes.MIB))));
        arguments.add("--buffers=" + commas(settings.buffers));
        arguments.add("--calls=" + settings.calls(Targets.BATCH_CALLS));
        if (settings.smoke) {
            arguments.add("--batch=2");
        }
        run(Harness.class, arguments.toArray(String[]::new));
        List<Table.Row> rows = new ArrayList<>();
        for (JsonElement result : JsonParser.parseString(Files.readString(json)).getAsJsonArray()) {
            rows.add(row(result.getAsJsonObject()));
        }
        report.add(new Table("JCCL under JMH, two ranks", List.of(), "Slowest rank, µs", rows));
    }

    /** Returns the seconds that the job took. */
    private double run(Class<?> main, String... arguments) throws IOException {
        List<String> program = Programs.java(settings.jvmFlags, main, arguments);
        Path folder = Job.newFolder();
        long start = System.nanoTime();
        try (Job job = new Job(main.getSimpleName(), Placement.pair(), program, folder)) {
            job.await();
            return (System.nanoTime() - start) / 1e9;
        }
    }

    private static Table.Row row(JsonObject result) {
        JsonObject parameters = result.getAsJsonObject("params");
        Cell cell = new Cell(
                Operation.parse(parameters.get("operation").getAsString()),
                DataType.FLOAT32,
                parameters.get("bytes").getAsLong(),
                parameters.get("calls").getAsInt());
        JsonObject slowest = result.getAsJsonObject("secondaryMetrics").getAsJsonObject("slowest");
        Series micros = new Series(slowest.getAsJsonArray("rawData").get(0).getAsJsonArray().asList().stream()
                .map(JsonElement::getAsDouble)
                .toList());
        String buffers =
                Buffers.valueOf(parameters.get("buffers").getAsString()).label();
        return new Table.Row(cell, buffers, List.of(), micros, Target.NONE);
    }

    private static String commas(List<?> values) {
        return values.stream().map(String::valueOf).collect(Collectors.joining(","));
    }
}
