package io.jccl.internal.memory;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.DataType;
import io.jccl.DeviceBuffer;
import io.jccl.testing.Job;
import io.jccl.testing.Overlapped;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.DoubleBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What wrapping memory does that only a JVM of its own can show. */
@Overlapped
class WrappingIT {
    @Test
    @Tag("peers")
    void memoryOfAClosedArenaIsRefused() {
        String jdk = Job.jdks().stream()
                .filter(WrappingIT::isJava25)
                .findAny()
                .orElseThrow(() -> new AssertionError("this needs JDK 25, which mpi-launch/test --peers finds"));
        String output = Job.command(
                        jdk + "/bin/java",
                        "--enable-native-access=ALL-UNNAMED",
                        "-cp",
                        Job.JAR.toString(),
                        "src/test/resources/memory/ClosedArena.java")
                .env("JCCL_BACKEND", "host")
                .run()
                .succeeded();
        assertThat(output).contains("120 uses were refused");
    }

    @Test
    void buffersLoadNoJavaCppUntilAPointerIsUsed() {
        String output =
                Job.main(WithoutPointers.class).jvm("-verbose:class").run().succeeded();
        assertThat(output).contains("io.jccl.internal.memory.FloatConversion ");
        assertThat(output.lines().filter(line -> line.contains("org.bytedeco.")))
                .isEmpty();
    }

    private static boolean isJava25(String jdk) {
        try {
            return Files.readString(Path.of(jdk, "release")).contains("JAVA_VERSION=\"25");
        } catch (IOException e) {
            throw new AssertionError(e);
        }
    }

    static final class WithoutPointers {
        private WithoutPointers() {}

        public static void main(String[] args) {
            DeviceBuffer floats = DeviceBuffer.wrap(
                    ByteBuffer.allocateDirect(8).order(ByteOrder.nativeOrder()).asFloatBuffer());
            floats.convertFrom(DeviceBuffer.wrap(DoubleBuffer.allocate(2)));
            DeviceBuffer.wrap(floats.asByteBuffer(), DataType.INT32).slice(0, 1).copyTo(new int[1]);
            floats.close();
        }
    }
}
