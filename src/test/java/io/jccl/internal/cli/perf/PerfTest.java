package io.jccl.internal.cli.perf;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.jccl.DataType;
import io.jccl.DeviceBuffer;
import io.jccl.ReduceOp;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import picocli.CommandLine;

class PerfTest {
    @Test
    void theDefaultsAreThoseOfNcclTests() {
        assertThat(plan("all_reduce_perf"))
                .isEqualTo(new PerfPlan(
                        PerfCollective.ALL_REDUCE,
                        32 << 20,
                        32 << 20,
                        1 << 20,
                        1,
                        List.of(DataType.FLOAT32),
                        List.of(ReduceOp.SUM),
                        0,
                        1,
                        20,
                        1,
                        PerfPlan.Pacing.NOTHING,
                        PerfPlan.Average.MEAN));
    }

    @Test
    void everyFlagReachesThePlan() {
        assertThat(plan("reduce -b 1.5k -e 2G -i 3M -f 4 -n 5 -w 6 -d half -o avg -r all -c 7 -z 1 -a 3 -g 1 -t 1"))
                .isEqualTo(new PerfPlan(
                        PerfCollective.REDUCE,
                        1536,
                        2L << 30,
                        3 << 20,
                        4,
                        List.of(DataType.FLOAT16),
                        List.of(ReduceOp.AVG),
                        PerfPlan.EVERY_ROOT,
                        6,
                        5,
                        7,
                        PerfPlan.Pacing.WAIT_AND_BARRIER,
                        PerfPlan.Average.SLOWEST));
    }

    @Test
    void sizesGrowByTheFactorOrElseByTheStep() {
        assertThat(plan("gather -b 8 -e 200 -f 4").sizes()).containsExactly(8L, 32L, 128L);
        assertThat(plan("gather -b 0 -e 2K -i 1K").sizes()).containsExactly(0L, 1024L, 2048L);
        assertThat(plan("gather -b 1024G -e 4096G -f 2000000000").sizes()).containsExactly(1L << 40);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            -b 8               | Missing required parameter: 'COLLECTIVE'
            allreduce          | the collective is "allreduce"; expected one of all_reduce, broadcast,
            reduce -b 8X       | -b is "8X"; expected a size
            reduce -b 64M      | -b is 64M; expected at most -e, which is 32M
            reduce -b 0 -f 2   | -b is 0; expected 1 or more
            reduce -i 0        | -i is 0; expected 1 or more
            reduce -f 0        | -f is 0; expected 1 or more
            reduce -n 0        | -n is 0; expected 1 or more
            reduce -w -1       | -w is -1; expected 0 or more
            reduce -c -1       | -c is -1; expected 0 or more
            reduce -d fp8      | -d is "fp8"; expected one of int8,
            reduce -o xor      | -o is "xor"; expected one of sum,
            reduce -r first    | -r is first; expected a rank, or all
            reduce -z 4        | -z is 4; expected 0 to 3
            reduce -a 4        | -a is 4; expected 0 to 3
            reduce -g 8        | start one rank for each GPU
            """)
    void badFlagsAreUsageErrors(String arguments, String message) {
        StringWriter errors = new StringWriter();
        int status = new CommandLine(new PerfCommand())
                .setErr(new PrintWriter(errors))
                .execute(arguments.split(" ", -1));
        assertThat(status).isEqualTo(2);
        assertThat(errors.toString()).contains(message);
    }

    @ParameterizedTest
    @CsvSource({
        "all_reduce, 1.5, 250",
        "broadcast, 1, 250",
        "reduce, 1, 250",
        "sendrecv, 1, 250",
        "all_gather, 0.75, 60",
        "reduce_scatter, 0.75, 60",
        "alltoall, 0.75, 60",
        "gather, 0.75, 60",
        "scatter, 0.75, 60"
    })
    void busFactorsAndCountsOfAThousandBytesOnFourRanks(String name, double factor, long count) {
        PerfCollective collective = PerfArguments.collective(name);
        assertThat(collective.busFactor(4)).isEqualTo(factor);
        assertThat(collective.count(1000, Float.BYTES, 4)).isEqualTo(count);
    }

    @ParameterizedTest
    @EnumSource(DataType.class)
    void validationCountsExactlyTheDamagedElements(DataType type) {
        int count = 300_000;
        ByteBuffer memory = ByteBuffer.allocateDirect(count * type.bytes()).order(ByteOrder.nativeOrder());
        DeviceBuffer buffer = DeviceBuffer.wrap(memory, type);
        for (ReduceOp op : List.of(ReduceOp.SUM, ReduceOp.AVG)) {
            PerfValues values = new PerfValues(type, op, 3, 1);
            values.fill(buffer, values.reduced());
            assertThat(values.countWrong(buffer.slice(7, count - 7), values.reduced(), 7))
                    .isZero();
            assertThat(values.countWrong(buffer, values.reduced(), 1)).isGreaterThan(count / 2);

            values.fill(buffer.slice(5, 2), PerfValues.UNWRITTEN);
            // All ones is a NaN in the floating-point types.
            IntStream.rangeClosed(1, type.bytes()).forEach(back -> memory.put(memory.capacity() - back, (byte) -1));
            assertThat(values.countWrong(buffer, values.reduced(), 0)).isEqualTo(3);
        }
    }

    @ParameterizedTest
    @EnumSource(ReduceOp.class)
    void resultsFitEveryTypeOnAnyNumberOfRanks(ReduceOp op) {
        for (int ranks : List.of(1, 2, 7, 33, 1000)) {
            assertThat(IntStream.range(0, 200).mapToDouble(new PerfValues(DataType.INT8, op, ranks, 0).reduced()))
                    .allMatch(value -> value >= 0 && value <= 100);
        }
    }

    @Test
    void theTextAndTheJsonReportWrongElements() {
        List<String> text = new ArrayList<>();
        PerfReport report = new PerfReport(plan("all_reduce"), List.of(new PerfReport.Rank(7, 0, "a")), text::add);
        report.add(new PerfLine(
                1024,
                256,
                "float",
                "sum",
                -1,
                new PerfLine.Half(123456.78, 1.5, 3, OptionalLong.of(9)),
                new PerfLine.Half(12.5, 1234.56, 2, OptionalLong.empty())));
        report.end();

        assertThat(text)
                .containsExactly(
                        "        1024           256     float     sum      -1" + "   123457    1.50    3.00       9"
                                + "    12.50  1234.6    2.00     N/A",
                        "# Out of bounds values : 1 FAILED",
                        "# Avg bus bandwidth    : 2.50000 ",
                        "#",
                        "# Collective test concluded: all_reduce_perf");
        String awkward = "a\"b\\c\n";
        JsonObject json =
                JsonParser.parseString(PerfJson.of(report, List.of(awkward))).getAsJsonObject();
        assertThat(json.getAsJsonArray("args").get(0).getAsString()).isEqualTo(awkward);
        assertThat(json.get("out_of_bounds")).isEqualTo(JsonParser.parseString("{count: 1, okay: false}"));
        assertThat(json.getAsJsonArray("results")).containsExactly(JsonParser.parseString("""
                        {size: 1024, count: 256, type: float, redop: sum, root: "-1",
                         out_of_place: {time: 123456.78, alg_bw: 1.5, bus_bw: 3, nwrong: 9},
                         in_place: {time: 12.5, alg_bw: 1234.56, bus_bw: 2, nwrong: null}}"""));
    }

    private static PerfPlan plan(String arguments) {
        PerfCommand command = new PerfCommand();
        new CommandLine(command).parseArgs(arguments.split(" ", -1));
        return command.plan();
    }
}
