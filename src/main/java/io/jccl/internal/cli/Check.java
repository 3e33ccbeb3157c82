package io.jccl.internal.cli;

import io.jccl.Communicator;
import io.jccl.DataType;
import io.jccl.ReduceOp;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** The {@code check} command: the acceptance test for a cluster. */
@Command(
        name = "check",
        mixinStandardHelpOptions = true,
        description = "Verifies every collective, type and op on this cluster, in place and out of place.")
final class Check implements Callable<Integer> {
    private static final int MAX_BYTES = 1 << 28;

    @Option(
            names = "--bytes",
            paramLabel = "SIZE",
            description = "The size of the longest buffers; K and M are powers of 1024. Default: ${DEFAULT-VALUE}.")
    private String size = "1M";

    @Override
    public Integer call() {
        long bytes;
        try {
            bytes = PerfWords.bytes("--bytes", size);
        } catch (IllegalArgumentException e) {
            return Session.report(e.getMessage(), Session.USAGE);
        }
        if (bytes < 1 || bytes > MAX_BYTES) {
            return Session.report("--bytes is " + size + "; it must be from 1 to " + MAX_BYTES, Session.USAGE);
        }
        return Session.run(world -> {
            MainJob.describe(world);
            return run(world, (int) bytes, System.out);
        });
    }

    /** Every rank returns the same status. Rank 0 prints. */
    static int run(Communicator world, int bytes, PrintStream out) {
        CheckReport report = new CheckReport(world, out);
        for (CheckCall call : CheckCall.values()) {
            report.begin(call.method);
            if (call.reduces()) {
                for (ReduceOp op : ReduceOp.values()) {
                    report.addRow(call.method + " " + op, everyType(world, call, op, bytes));
                }
            } else {
                // The inputs for MAX differ on every rank.
                report.addRow(call.method, everyType(world, call, ReduceOp.MAX, bytes));
            }
        }
        report.begin("barrier");
        report.addRow("barrier", List.of(BarrierProbe.firstFault(world)));
        return report.finish() ? Session.GOOD : Session.FAILED;
    }

    /** This rank's first fault with each type, or "". */
    private static List<String> everyType(Communicator world, CheckCall call, ReduceOp op, int bytes) {
        List<String> faults = new ArrayList<>();
        for (DataType type : DataType.values()) {
            // The root moves on from one type to the next, and with each call that the case makes.
            int firstRoot = faults.size() * world.size() / DataType.values().length;
            faults.add(new CheckCase(world, call, type, op).firstFault(bytes, firstRoot));
        }
        return faults;
    }
}
