package io.jccl.internal.cli.perf;

import io.jccl.BackendKind;
import io.jccl.Communicator;
import io.jccl.DataType;
import io.jccl.DeviceBuffer;
import io.jccl.ReduceOp;
import io.jccl.Work;
import java.util.List;
import java.util.OptionalLong;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * Times a plan's calls. Every rank runs it. The calls run within the rank's group, and all groups keep in step, so the
 * times and the counts of wrong elements are the whole job's.
 */
final class PerfSweep {
    private static final int NO_ROOT = -1;

    /** The JIT compiler has dealt with a method after about this many calls. */
    private static final int COMPILED_CALLS = 20_000;

    private static final int WARM_UP_BATCH = 50;
    private static final long WARM_UP_NANOS = 1_000_000_000;

    /** Small sizes that take different paths. Larger calls spend their time outside Java. */
    private static final List<Long> WARM_UP_BYTES = List.of(8L, 1L << 10, 64L << 10);

    private final Communicator world;
    private final Communicator group;
    private final PerfPlan plan;
    private final double spread;
    private final boolean cpuTime;
    private final PerfCollective collective;
    private int seed;

    /** A type's two buffers, of the largest size, with one op and root. */
    private record Series(DeviceBuffer first, DeviceBuffer second, ReduceOp op, int root) {}

    /** How long a rank took to issue some calls, and to finish them. */
    private record Timing(long issuingNanos, long totalNanos) {}

    PerfSweep(Communicator world, Communicator group, PerfPlan plan, double spread, boolean cpuTime) {
        this.world = world;
        this.group = group;
        this.plan = plan;
        this.spread = spread;
        this.cpuTime = cpuTime;
        collective = plan.collective();
    }

    void run(Consumer<PerfLine> lines) {
        boolean warm = plan.warmUps() == 0;
        int[] roots = roots();
        for (DataType type : plan.types()) {
            try (DeviceBuffer first = group.allocate(type, plan.bufferCount(type));
                    DeviceBuffer second = group.allocate(type, plan.bufferCount(type))) {
                for (ReduceOp op : collective.takesOp() ? plan.ops() : List.of(ReduceOp.SUM)) {
                    for (int root : roots) {
                        Series series = new Series(first, second, op, root);
                        if (!warm) {
                            warmUpJvm(series);
                            warm = true;
                        }
                        sweep(series, lines);
                    }
                }
            }
        }
    }

    private void sweep(Series series, Consumer<PerfLine> lines) {
        for (int cycle = 0; plan.cycles() == PerfPlan.FOR_EVER || cycle < plan.cycles(); cycle++) {
            plan.sizes().forEach(bytes -> lines.accept(line(series, bytes)));
        }
    }

    private int[] roots() {
        if (!collective.hasRoot()) {
            return new int[] {NO_ROOT};
        }
        return plan.root() == PerfPlan.EVERY_ROOT
                ? IntStream.range(0, (int) world.allReduceLong(group.size(), ReduceOp.MIN))
                        .toArray()
                : new int[] {plan.root()};
    }

    /** Without this, the first sizes would time the bytecode interpreter. */
    private void warmUpJvm(Series series) {
        long start = System.nanoTime();
        int iterations = Math.max(1, WARM_UP_BATCH / plan.aggregated());
        for (int batch = 0; batch < COMPILED_CALLS / WARM_UP_BATCH; batch++) {
            long bytes = Math.min(plan.maxBytes(), WARM_UP_BYTES.get(batch % WARM_UP_BYTES.size()));
            time(calls(series, count(series, bytes), batch % 2 == 0), iterations);
            if (world.allReduceLong(System.nanoTime() - start, ReduceOp.MAX) > WARM_UP_NANOS) {
                return;
            }
        }
    }

    private PerfLine line(Series series, long limitBytes) {
        long count = count(series, limitBytes);
        List<PerfCall> outOfPlace = calls(series, count, false);
        return new PerfLine(
                outOfPlace.get(0).bytes(),
                count,
                PerfArguments.name(series.first().type()),
                collective.opColumn(series.op()),
                series.root(),
                measure(outOfPlace, plan.checks()),
                measure(calls(series, count, true), collective.worksInPlace() ? plan.checks() : 0));
    }

    private long count(Series series, long bytes) {
        return collective.count(bytes, series.first().type().bytes(), group.size());
    }

    /** The calls of one iteration, side by side in the buffers. */
    private List<PerfCall> calls(Series series, long count, boolean inPlace) {
        PerfCall.Shape shape = new PerfCall.Shape(
                collective, count, inPlace && collective.worksInPlace(), series.op(), series.root(), spread);
        long each = count * collective.blocks(group.size());
        return LongStream.range(0, plan.aggregated())
                .map(index -> plan.unalign() + index * each)
                .mapToObj(at -> new PerfCall(
                        group,
                        shape,
                        series.first().slice(at, each),
                        series.second().slice(at, each)))
                .toList();
    }

    private PerfLine.Half measure(List<PerfCall> calls, int checks) {
        for (int i = 0; i < plan.warmUps(); i++) {
            run(calls);
        }
        world.barrier();
        Timing timing = time(calls, plan.iterations());
        double timedCalls = (double) plan.iterations() * calls.size();
        double nanos = agree(timing.totalNanos() / timedCalls);
        double shownNanos = cpuTime ? agree(timing.issuingNanos() / timedCalls) : nanos;
        PerfCall last = calls.get(calls.size() - 1);
        long wrong = 0;
        for (int check = 0; check < checks && wrong == 0; check++) {
            wrong = world.allReduceLong(last.validate(seed++), ReduceOp.SUM);
        }
        double bandwidth = last.bytes() * collective.algorithmFactor(group.size()) / nanos;
        return new PerfLine.Half(
                shownNanos / 1e3,
                bandwidth,
                bandwidth * collective.busFactor(group.size()),
                checks == 0 ? OptionalLong.empty() : OptionalLong.of(wrong));
    }

    private Timing time(List<PerfCall> calls, int iterations) {
        PerfPlan.Pacing pacing = plan.pacing();
        // Calls queue up on a GPU. On the host there is nothing to run ahead of, so a queue would only add its cost.
        boolean queued = pacing == PerfPlan.Pacing.NOTHING && group.backend() == BackendKind.NCCL;
        Work last = null;
        long start = System.nanoTime();
        for (int i = 0; i < iterations; i++) {
            if (queued) {
                last = start(calls);
            } else {
                run(calls);
            }
            if (pacing == PerfPlan.Pacing.WAIT_AND_BARRIER) {
                world.barrier();
            } else if (pacing == PerfPlan.Pacing.WAIT_AND_UNTIMED_BARRIER) {
                long pause = System.nanoTime();
                world.barrier();
                start += System.nanoTime() - pause;
            }
        }
        long issuingNanos = Math.max(1, System.nanoTime() - start);
        if (last == null) {
            return new Timing(issuingNanos, issuingNanos);
        }
        last.await();
        return new Timing(issuingNanos, Math.max(1, System.nanoTime() - start));
    }

    private void run(List<PerfCall> calls) {
        if (calls.size() == 1) {
            calls.get(0).run();
        } else {
            start(calls).await();
        }
    }

    private Work start(List<PerfCall> calls) {
        return calls.size() == 1
                ? calls.get(0).start(group.async())
                : group.async().group(together -> calls.forEach(call -> call.start(together)));
    }

    private double agree(double nanos) {
        return switch (plan.average()) {
            case RANK_0 -> world.allReduceDouble(world.isMain() ? nanos : 0, ReduceOp.SUM);
            case MEAN -> world.allReduceDouble(nanos, ReduceOp.AVG);
            case FASTEST -> world.allReduceDouble(nanos, ReduceOp.MIN);
            case SLOWEST -> world.allReduceDouble(nanos, ReduceOp.MAX);
        };
    }
}
