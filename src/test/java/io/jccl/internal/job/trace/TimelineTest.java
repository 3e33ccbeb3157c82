package io.jccl.internal.job.trace;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.GsonBuilder;
import com.google.gson.JsonObject;
import com.google.gson.Strictness;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TimelineTest {
    @ParameterizedTest
    @ValueSource(strings = {"node\t7", "a,\nb", "\"\\", "\0\037\177", "n\u0153ud \ud83d\ude80", "half \ud83d"})
    void anyHostNameStaysTextInStrictJson(String host, @TempDir Path folder) throws IOException {
        Timeline timeline = new Timeline(0, host);
        timeline.open(folder, Instant.EPOCH);
        timeline.flush();

        String text = Files.readString(folder.resolve("jccl-1970-01-01T00-00-00Z.json"));
        JsonObject trace =
                new GsonBuilder().setStrictness(Strictness.STRICT).create().fromJson(text, JsonObject.class);
        JsonObject process = trace.getAsJsonArray("traceEvents").get(0).getAsJsonObject();
        assertThat(process.getAsJsonObject("args").get("name").getAsString()).isEqualTo("rank 0 (" + host + ")");
    }
}
