package io.jccl.store;

import static io.jccl.store.Stores.LONG;
import static io.jccl.store.Stores.bytes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jccl.JcclException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** What every store does. {@code one} and {@code other} are two users of the same store. */
@ParameterizedClass
@EnumSource(StoreContractTest.Kind.class)
@Timeout(120)
class StoreContractTest {
    enum Kind {
        TCP,
        FILE,
        PREFIXED
    }

    private final Kind kind;
    private final List<Store> opened = new ArrayList<>();
    private Store one;
    private Store other;

    StoreContractTest(Kind kind) {
        this.kind = kind;
    }

    @BeforeEach
    void open(@TempDir Path folder) {
        if (kind == Kind.FILE) {
            opened.add(FileStore.open(folder.resolve("store")));
            opened.add(FileStore.open(folder.resolve("store")));
        } else {
            TcpStore server = Stores.serve();
            opened.addAll(List.of(Stores.connect(server.port()), server));
        }
        one = kind == Kind.PREFIXED ? opened.get(0).withPrefix("a").withPrefix("b") : opened.get(0);
        other = kind == Kind.PREFIXED ? opened.get(1).withPrefix("a/b") : opened.get(1);
    }

    @AfterEach
    void close() {
        opened.forEach(Store::close);
    }

    @Test
    void valuesArriveWholeAndAreSeenAsSoonAsSetReturns() {
        Random random = new Random(1);
        for (int length : new int[] {0, 1, 16, 128, 65_535, 65_537, Limits.VALUE_BYTES}) {
            byte[] value = new byte[length];
            random.nextBytes(value);
            one.set("ключ\0" + length, value);
            assertThat(other.get("ключ\0" + length, Duration.ZERO)).isEqualTo(value);
        }
    }

    @Test
    void arraysAreNotSharedWithTheCaller() {
        byte[] value = {1};
        one.set("k", value);
        value[0] = 2;
        one.get("k", LONG)[0] = 3;
        assertThat(one.get("k", ChronoUnit.FOREVER.getDuration())).containsExactly(1);
    }

    @Test
    void deleteTellsWhetherTheKeyWasSet() {
        one.set("", bytes("v"));
        assertThat(other.contains("")).isTrue();
        assertThat(other.delete("")).isTrue();
        assertThat(one.delete("")).isFalse();
        assertThat(one.contains("")).isFalse();
    }

    @Test
    void countersAreDecimalText() {
        assertThat(one.add("n", -5)).isEqualTo(-5);
        assertThat(other.get("n", LONG)).asString().isEqualTo("-5");
        other.set("n", bytes("40"));
        assertThat(one.add("n", 1L << 40)).isEqualTo((1L << 40) + 40);
    }

    @Test
    void addingToTextFailsAndChangesNothing() {
        one.set("n", bytes("many"));
        assertThatThrownBy(() -> one.add("n", 1))
                .isInstanceOf(JcclException.class)
                .hasMessageContaining("not a counter");
        assertThat(one.get("n", LONG)).asString().isEqualTo("many");
    }

    @Test
    void concurrentAddsEachGetTheirOwnNumber() {
        List<Caller<List<Long>>> callers = IntStream.range(0, 4)
                .mapToObj(i -> new Caller<>(() -> LongStream.range(0, 100)
                        .mapToObj(unused -> (i % 2 == 0 ? one : other).add("n", 1))
                        .toList()))
                .toList();
        assertThat(callers.stream().flatMap(caller -> caller.result().stream()).sorted())
                .containsExactlyElementsOf(
                        LongStream.rangeClosed(1, 400).boxed().toList());
    }

    @Test
    void compareSetFollowsPyTorch() {
        assertThat(one.compareSet("k", bytes("x"), bytes("a"))).asString().isEqualTo("x");
        assertThat(one.contains("k")).isFalse();
        assertThat(one.compareSet("k", bytes(""), bytes("a"))).asString().isEqualTo("a");
        assertThat(other.compareSet("k", bytes(""), bytes("b"))).asString().isEqualTo("a");
        assertThat(other.compareSet("k", bytes("a"), bytes("b"))).asString().isEqualTo("b");
    }

    @Test
    void aWaitingGetHoldsUpNobodyAndWakesForEveryKindOfWrite() {
        List<Caller<byte[]>> waiting = List.of("set", "add", "compareSet").stream()
                .map(key -> new Caller<>(() -> one.get(key, LONG)).awaitInside("get"))
                .toList();
        one.set("set", bytes("1"));
        one.add("add", 1);
        other.compareSet("compareSet", bytes(""), bytes("1"));
        assertThat(waiting)
                .allSatisfy(caller -> assertThat(caller.result()).asString().isEqualTo("1"));
    }

    @Test
    void aTimedOutGetNamesTheKeyAndLeavesTheStoreUsable() {
        assertThatThrownBy(() -> one.get("late", Duration.ofMillis(50)))
                .isInstanceOf(JcclException.class)
                .hasMessageMatching("key \"(a/b/)?late\" was not set in the store at .* within 0.05 s");
        other.set("late", bytes("v"));
        assertThat(one.add("n", 7)).isEqualTo(7);
        assertThat(one.get("late", LONG)).asString().isEqualTo("v");
    }

    @Test
    void getsThatRaceWithSetAndDeleteSeeTheValueOrTimeOut() {
        Caller<Boolean> writer = new Caller<>(() -> {
            while (!other.contains("stop")) {
                other.set("k", bytes("value"));
                other.delete("k");
            }
            return true;
        });
        for (int i = 1; i <= 300; i++) {
            try {
                assertThat(one.get("k", Duration.ofNanos(i * 1000L))).asString().isEqualTo("value");
            } catch (JcclException e) {
                assertThat(e).hasMessageContaining("was not set");
            }
            assertThat(one.add("n", 1)).isEqualTo(i);
        }
        one.set("stop", bytes(""));
        assertThat(writer.result()).isTrue();
    }

    @Test
    void anInterruptEndsAWaitAndStaysSet() {
        Caller<Boolean> caller = new Caller<>(() -> {
            assertThatThrownBy(() -> one.get("never", LONG))
                    .isInstanceOf(JcclException.class)
                    .hasMessageContainingAll("never", "interrupted");
            return Thread.interrupted();
        });
        caller.awaitInside("get").interrupt();
        assertThat(caller.result()).isTrue();
        assertThat(one.add("n", 1)).isEqualTo(1);
    }

    @Test
    void closeEndsWaitsAndLaterCalls() {
        Caller<byte[]> caller = new Caller<>(() -> one.get("never", LONG)).awaitInside("get");
        opened.get(0).close();
        opened.get(0).close();
        assertThatThrownBy(caller::result).cause().isInstanceOf(IllegalStateException.class);
        assertThatIllegalStateException().isThrownBy(() -> one.contains("k")).withMessageEndingWith("is closed");
        assertThat(other.contains("k")).isFalse();
    }

    @Test
    void aViewHasItsOwnKeysAndClosesAlone() {
        Store view = one.withPrefix("job");
        view.set("k", bytes("v"));
        view.close();
        assertThat(one.contains("k")).isFalse();
        assertThat(one.contains("job/k")).isTrue();
        assertThatIllegalStateException().isThrownBy(() -> view.contains("k"));
    }

    @Test
    void misuseIsRefusedByName() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> one.set("k".repeat(Limits.KEY_BYTES + 1), bytes("")))
                .withMessageMatching("key has \\d+ bytes; the limit is 4096");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> one.set("k", new byte[Limits.VALUE_BYTES + 1]))
                .withMessage("value has 4194305 bytes; the limit is 4194304");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> one.contains(null))
                .withMessageStartingWith("key is null");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> one.compareSet("k", null, bytes("")))
                .withMessageStartingWith("expected is null");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> one.get("k", Duration.ofSeconds(-1)))
                .withMessageStartingWith("timeout is");
    }

    @Test
    void aFullStoreRefusesUntilSomethingIsDeleted() {
        byte[] value = new byte[Limits.VALUE_BYTES];
        List.of("a", "b", "c").forEach(key -> one.set(key, value));
        assertThatThrownBy(() -> one.set("d", value))
                .isInstanceOf(JcclException.class)
                .hasMessageContaining("the store is full");
        assertThat(other.contains("d")).isFalse();
        assertThat(one.compareSet("a", value, value)).hasSameSizeAs(value);
        one.delete("a");
        one.set("d", value);
        assertThat(other.contains("d")).isTrue();
    }
}
