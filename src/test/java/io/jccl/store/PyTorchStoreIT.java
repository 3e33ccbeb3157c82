package io.jccl.store;

import static io.jccl.store.Stores.LONG;
import static io.jccl.store.Stores.bytes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jccl.testing.Job;
import io.jccl.testing.Running;
import java.time.Duration;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("peers")
class PyTorchStoreIT {
    private static final String PYTHON = System.getProperty("user.home") + "/.cache/jccl/peers/pytorch/bin/python";
    private static final String SCRIPT = "src/test/resources/io/jccl/store/peer.py";

    @Test
    void itsClientUsesOurServer() {
        try (TcpStore store = Stores.serve();
                Running python = Job.command(PYTHON, SCRIPT, "client", String.valueOf(store.port()))
                        .start()) {
            python.awaitOutput(output -> output.contains("waiting"));
            assertThat(store.withPrefix("job").get("greeting", LONG)).asString().isEqualTo("from python");
            assertThat(store.add("n", 1)).isEqualTo(-6);
            store.set("reply", bytes("from java"));
            assertThat(python.await().succeeded()).contains("all checked");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"libuv", "classic"})
    void ourClientUsesItsServer(String implementation) {
        try (Running python = Job.command(PYTHON, SCRIPT, implementation).start()) {
            Pattern announced = Pattern.compile("port (\\d+)\n");
            Matcher port = announced.matcher(python.awaitOutput(announced.asPredicate()));
            assertThat(port.find()).isTrue();
            try (TcpStore store = Stores.connect(Integer.parseInt(port.group(1)))) {
                assertThat(store.get("greeting", LONG)).asString().isEqualTo("from python");
                assertThatThrownBy(() -> store.get("k", Duration.ofMillis(50))).hasMessageContaining("was not set");
                assertThat(store.contains("k")).isFalse();
                assertThat(store.compareSet("k", bytes("x"), bytes("a")))
                        .asString()
                        .isEqualTo("x");
                assertThat(store.compareSet("k", bytes(""), bytes("a")))
                        .asString()
                        .isEqualTo("a");
                assertThat(store.delete("k")).isTrue();
                assertThat(store.delete("k")).isFalse();
                assertThat(store.add("n", -3)).isEqualTo(-3);
                for (int length : new int[] {0, Limits.VALUE_BYTES}) {
                    Caller<byte[]> waiting = new Caller<>(() -> store.get("v" + length, LONG)).awaitInside("get");
                    store.set("v" + length, new byte[length]);
                    assertThat(waiting.result()).hasSize(length);
                }
                store.withPrefix("job").set("reply", bytes("from java"));
                python.awaitOutput(output -> output.contains("got from java"));
            }
        }
    }
}
