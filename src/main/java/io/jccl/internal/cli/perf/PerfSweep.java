package io.jccl.internal.cli.perf;

import io.jccl.BackendKind;
import io.jccl.Communicator;
import io.jccl.DataType;
import io.jccl.DeviceBuffer;
import io.jccl.ReduceOp;
import java.util.List;
import java.util.OptionalLong;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/** Times a plan's calls. Every rank runs it, and gets the same lines. */
final class PerfSweep {
    private static final int NO_ROOT = -1;

    /** The JIT compiler has dealt with a method after about this many calls. */
    private static final int COMPILED_CALLS = 20_000;

    private static final int WARM_UP_BATCH = 50;
    private static final long WARM_UP_NANOS = 1_000_000_000;

    /** Small sizes that take different paths. Larger calls spend their time outside Java. */
    private static final List<Long> WARM_UP_BYTES = List.of(8L, 1L << 10, 64L << 10);

    private final Communicator world;
    private final PerfPlan plan;
    private final PerfCollective collective;
    private int seed;

    /** A type's two buffers, of the largest size, with one op and root. */
    private record Series(DeviceBuffer first, DeviceBuffer second, ReduceOp op, int root) {}

    PerfSweep(Communicator world, PerfPlan plan) {
        this.world = world;
        this.plan = plan;
        collective = plan.collective();
    }

    void run(Consumer<PerfLine> lines) {
        boolean warm = plan.warmUps() == 0;
        for (DataType type : plan.types()) {
            long most = plan.maxBytes() / type.bytes();
            try (DeviceBuffer first = world.allocate(type, most);
                    DeviceBuffer second = world.allocate(type, most)) {
                for (ReduceOp op : collective.reduces() ? plan.ops() : List.of(ReduceOp.SUM)) {
                    for (int root : roots()) {
                        Series series = new Series(first, second, op, root);
                        if (!warm) {
                            warmUpJvm(series);
                            warm = true;
                        }
                        plan.sizes().forEach(bytes -> lines.accept(line(series, bytes)));
                    }
                }
            }
        }
    }

    private int[] roots() {
        if (!collective.hasRoot()) {
            return new int[] {NO_ROOT};
        }
        return plan.root() == PerfPlan.EVERY_ROOT
                ? IntStream.range(0, world.size()).toArray()
                : new int[] {plan.root()};
    }

    /** Without this, the first sizes would time the bytecode interpreter. */
    private void warmUpJvm(Series series) {
        long start = System.nanoTime();
        for (int batch = 0; batch < COMPILED_CALLS / WARM_UP_BATCH; batch++) {
            long bytes = Math.min(plan.maxBytes(), WARM_UP_BYTES.get(batch % WARM_UP_BYTES.size()));
            time(call(series, count(series, bytes), batch % 2 == 0), WARM_UP_BATCH);
            if (world.allReduceLong(System.nanoTime() - start, ReduceOp.MAX) > WARM_UP_NANOS) {
                return;
            }
        }
    }

    private PerfLine line(Series series, long limitBytes) {
        DataType type = series.first().type();
        long count = count(series, limitBytes);
        long bytes = count * collective.blocks(world.size()) * type.bytes();
        return new PerfLine(
                bytes,
                count,
                PerfArguments.name(type),
                collective.reduces() ? PerfArguments.name(series.op()) : "none",
                series.root(),
                measure(call(series, count, false), bytes, plan.checks()),
                measure(call(series, count, true), bytes, collective.worksInPlace() ? plan.checks() : 0));
    }

    private long count(Series series, long bytes) {
        return collective.count(bytes, series.first().type().bytes(), world.size());
    }

    private PerfCall call(Series series, long count, boolean inPlace) {
        return PerfCall.of(
                world,
                collective,
                series.first(),
                series.second(),
                count,
                inPlace && collective.worksInPlace(),
                series.op(),
                series.root());
    }

    private PerfLine.Half measure(PerfCall call, long bytes, int checks) {
        for (int i = 0; i < plan.warmUps(); i++) {
            call.run();
        }
        world.barrier();
        double nanos = agree((double) time(call, plan.iterations()) / plan.iterations());
        long wrong = 0;
        for (int check = 0; check < checks && wrong == 0; check++) {
            wrong = world.allReduceLong(call.validate(seed++), ReduceOp.SUM);
        }
        double bandwidth = bytes / nanos;
        return new PerfLine.Half(
                nanos / 1e3,
                bandwidth,
                bandwidth * collective.busFactor(world.size()),
                checks == 0 ? OptionalLong.empty() : OptionalLong.of(wrong));
    }

    /** Returns the nanoseconds that the calls took on this rank. */
    private long time(PerfCall call, int calls) {
        PerfPlan.Pacing pacing = plan.pacing();
        // Calls queue up on a GPU. On the host there is nothing to run ahead of, so a queue would only add its cost.
        boolean queued = pacing == PerfPlan.Pacing.NOTHING && world.backend() == BackendKind.NCCL;
        long start = System.nanoTime();
        for (int left = calls; left > 0; left--) {
            if (!queued) {
                call.run();
            } else if (left > 1) {
                call.start();
            } else {
                call.start().await();
            }
            if (pacing == PerfPlan.Pacing.WAIT_AND_BARRIER) {
                world.barrier();
            } else if (pacing == PerfPlan.Pacing.WAIT_AND_UNTIMED_BARRIER) {
                long pause = System.nanoTime();
                world.barrier();
                start += System.nanoTime() - pause;
            }
        }
        return Math.max(1, System.nanoTime() - start);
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
