package io.jccl.internal.job.trace;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.GsonBuilder;
import com.google.gson.JsonObject;
import com.google.gson.Strictness;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TraceFileTest {
    @Test
    void theNextRankMendsWhatAKilledOneLeftHalfWritten(@TempDir Path folder) throws IOException {
        Path file = folder.resolve("trace.json");
        assertThat(TraceFile.tryAppend(file, () -> ",\n{\"n\":1},\n{\"n\":2,\"args\":{\"a\":\"b, c\"}}"))
                .isTrue();
        byte[] whole = Files.readAllBytes(file);
        for (int length = 0; length <= whole.length; length++) {
            Files.write(file, Arrays.copyOf(whole, length));
            TraceFile.tryAppend(file, () -> ",\n{\"n\":3}");
            String events = new GsonBuilder()
                    .setStrictness(Strictness.STRICT)
                    .create()
                    .fromJson(Files.readString(file), JsonObject.class)
                    .get("traceEvents")
                    .toString();
            assertThat(events).as("cut at %d", length).endsWith("{\"n\":3}]");
            assertThat(events.contains("\"n\":2")).isEqualTo(length == whole.length);
        }
    }
}
