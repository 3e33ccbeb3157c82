package io.jccl;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.jccl.store.Store;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.List;
import java.util.function.UnaryOperator;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

class OptionsTest {
    private static final Options NONE = Options.defaults();

    @Test
    void eachChoiceSurvivesAllLaterOnesAndLeavesTheOriginalAlone() {
        Store store = (Store) Proxy.newProxyInstance(
                Store.class.getClassLoader(), new Class<?>[] {Store.class}, (proxy, method, arguments) -> null);
        List<UnaryOperator<Options>> choices = List.of(
                options -> options.withBackend(BackendKind.HOST),
                options -> options.withTimeout(Duration.ofSeconds(7)),
                options -> options.withDevice(3),
                options -> options.withInitMethod("env://"),
                options -> options.withRank(1, 2),
                options -> options.withStore(store));
        for (int first = 0; first < choices.size(); first++) {
            Options all = NONE;
            for (int i = 0; i < choices.size(); i++) {
                all = choices.get((first + i) % choices.size()).apply(all);
            }
            assertThat(all)
                    .extracting("backend", "timeout", "device", "initMethod", "rank", "size")
                    .containsExactly(BackendKind.HOST, Duration.ofSeconds(7), 3, "env://", 1, 2);
            assertThat(all.store).isSameAs(store);
        }
        assertThat(NONE)
                .extracting("backend", "timeout", "device", "initMethod", "rank", "size", "store")
                .containsExactly(null, null, -1, null, -1, -1, null);
    }

    @Test
    void aBadChoiceIsNamedWithItsValueAndWhatIsNeeded() {
        refuses(() -> NONE.withTimeout(Duration.ZERO), "withTimeout: timeout is PT0S; it must be more than zero");
        refuses(() -> NONE.withTimeout(Duration.ofSeconds(-1)), "withTimeout: timeout is PT-1S; it must be more");
        refuses(() -> NONE.withDevice(-1), "withDevice: ordinal is -1; it must be 0 or more");
        refuses(() -> NONE.withRank(0, 0), "withRank: size is 0; it must be 1 or more");
        refuses(() -> NONE.withRank(2, 2), "withRank: rank is 2; it must be from 0 to 1");
        refuses(() -> NONE.withRank(-1, 2), "withRank: rank is -1; it must be from 0 to 1");
        refuses(
                () -> NONE.withMpiCommunicator("world"),
                "withMpiCommunicator: communicator is a java.lang.String; it must be an mpi.Intracomm");
    }

    @Test
    void nullIsRefusedByName() {
        refuses(() -> NONE.withBackend(null), "withBackend: backend is null; it must be");
        refuses(() -> NONE.withTimeout(null), "withTimeout: timeout is null; it must be");
        refuses(() -> NONE.withInitMethod(null), "withInitMethod: initMethod is null; it must be");
        refuses(() -> NONE.withStore(null), "withStore: store is null; it must be");
        refuses(() -> NONE.withMpiCommunicator(null), "withMpiCommunicator: communicator is null; it must be");
        refuses(() -> Jccl.init(null), "init: options is null; it must be");
        refuses(() -> Jccl.run(null, world -> {}), "run: options is null; it must be");
        refuses(() -> Jccl.run(null), "run: body is null; it must be");
    }

    private static void refuses(ThrowingCallable call, String message) {
        assertThatIllegalArgumentException().isThrownBy(call).withMessageStartingWith(message);
    }
}
