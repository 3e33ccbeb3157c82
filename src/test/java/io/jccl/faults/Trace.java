package io.jccl.faults;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.GsonBuilder;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.Strictness;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** A timeline, read by a strict JSON parser. */
record Trace(List<JsonObject> events) {
    record Slice(double startMicros, double endMicros) {}

    /** Reads the folder's only file. */
    static Trace in(Path folder) throws IOException {
        try (Stream<Path> listing = Files.list(folder)) {
            List<Path> files = listing.toList();
            assertThat(files).hasSize(1);
            JsonObject root = new GsonBuilder()
                    .setStrictness(Strictness.STRICT)
                    .create()
                    .fromJson(Files.readString(files.get(0)), JsonObject.class);
            return new Trace(root.getAsJsonArray("traceEvents").asList().stream()
                    .map(JsonElement::getAsJsonObject)
                    .toList());
        }
    }

    List<String> processNames() {
        return events.stream()
                .filter(event -> event.get("name").getAsString().equals("process_name"))
                .map(event -> event.getAsJsonObject("args").get("name").getAsString())
                .toList();
    }

    Slice slice(int rank, String call) {
        List<JsonObject> found = events.stream()
                .filter(event -> event.get("ph").getAsString().equals("X")
                        && event.get("pid").getAsInt() == rank)
                .filter(event ->
                        event.getAsJsonObject("args").get("call").getAsString().equals(call))
                .toList();
        assertThat(found).as("%s on rank %d", call, rank).hasSize(1);
        double start = found.get(0).get("ts").getAsDouble();
        return new Slice(start, start + found.get(0).get("dur").getAsDouble());
    }
}
