package io.jccl.internal.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.BackendKind;
import io.jccl.Communicator;
import io.jccl.DataType;
import io.jccl.DeviceBuffer;
import io.jccl.Jccl;
import io.jccl.Options;
import io.jccl.ReduceOp;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.lang.reflect.Proxy;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.function.BiPredicate;
import java.util.function.DoubleUnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

final class CheckTest {
    @Test
    void noticesOneWrongElementInEveryBlockingCallTypeAndOp() {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        int status;
        try (Communicator world = Jccl.init(Options.defaults().withBackend(BackendKind.HOST))) {
            status = Check.run(
                    corrupting(world, (method, recv) -> recv.count() > 2000 / 8),
                    4000,
                    new PrintStream(bytes, true, StandardCharsets.UTF_8));
        }

        assertThat(status).isEqualTo(Session.FAILED);
        String output = bytes.toString(StandardCharsets.UTF_8);
        assertThat(output)
                .contains("allReduce SUM on rank 0: 1021 x INT8: element 1020 is ", "210 of 221 checks FAILED");
        assertThat(output.lines().filter(line -> line.contains(" ok")))
                .map(line -> line.substring(0, line.indexOf(' ')))
                .containsExactly("send/recv", "barrier");
    }

    /** The worst case for exactness: bfloat16, one rank after another, rounded at every step. */
    @ParameterizedTest
    @ValueSource(ints = {1, 3, 7, 8, 100, 1001})
    void anyNumberOfRanksMayRoundAsNcclDoes(int ranks) {
        for (DataType type : List.of(DataType.BFLOAT16, DataType.FLOAT16)) {
            for (ReduceOp op : ReduceOp.values()) {
                CheckValues values = new CheckValues(type, op, ranks);
                ByteBuffer result = reduceAsNccl(values, type, op, ranks);
                assertThat(values.compareWithReduction(result, 0))
                        .as("%s of %s", op, type)
                        .isEmpty();
            }
        }
    }

    /** Wraps a communicator so that the chosen blocking calls spoil their output's last element. */
    static Communicator corrupting(Communicator world, BiPredicate<String, DeviceBuffer> chosen) {
        return (Communicator) Proxy.newProxyInstance(
                Communicator.class.getClassLoader(), new Class<?>[] {Communicator.class}, (proxy, method, args) -> {
                    Object result = method.invoke(world, args);
                    Stream.of(args == null ? new Object[0] : args)
                            .filter(DeviceBuffer.class::isInstance)
                            .map(DeviceBuffer.class::cast)
                            .reduce((send, recv) -> recv)
                            .filter(recv -> chosen.test(method.getName(), recv))
                            .ifPresent(CheckTest::spoil);
                    return result;
                });
    }

    private static void spoil(DeviceBuffer buffer) {
        ByteBuffer bytes = buffer.asByteBuffer();
        int last = bytes.limit() - 1;
        bytes.put(last, (byte) (bytes.get(last) ^ 0x10));
    }

    private static ByteBuffer reduceAsNccl(CheckValues values, DataType type, ReduceOp op, int ranks) {
        int count = 300;
        CheckElement element = new CheckElement(type);
        DoubleUnaryOperator round = value -> element.value(element.round(value));
        double scale = op == ReduceOp.AVG ? round.applyAsDouble(1.0 / ranks) : 1;
        ByteBuffer result = ByteBuffer.allocate(count * type.bytes()).order(ByteOrder.nativeOrder());
        for (int rank = ranks - 1; rank >= 0; rank--) {
            ByteBuffer input = values.input(rank, count);
            for (int i = 0; i < count; i++) {
                double next = round.applyAsDouble(scale * element.value(element.get(input, i)));
                double soFar = element.value(element.get(result, i));
                double combined =
                        switch (op) {
                            case SUM, AVG -> soFar + next;
                            case PROD -> soFar * next;
                            case MIN -> Math.min(soFar, next);
                            case MAX -> Math.max(soFar, next);
                        };
                element.put(result, i, element.round(rank == ranks - 1 ? next : combined));
            }
        }
        return result;
    }
}
