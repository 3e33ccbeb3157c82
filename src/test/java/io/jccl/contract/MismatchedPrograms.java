package io.jccl.contract;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.BackendKind;
import io.jccl.Communicator;
import io.jccl.DataType;
import io.jccl.DeviceBuffer;
import io.jccl.Jccl;
import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import io.jccl.Options;
import io.jccl.ReduceOp;
import io.jccl.Work;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/**
 * The program of {@link MismatchedProgramsIT}. Each seed gives a program that is run twice, on a new world each time: as it
 * is, and with one rank's call changed. A host communicator, which never fails, collects the outcomes.
 */
final class MismatchedPrograms {
    enum Fault {
        KIND,
        COUNT,
        TYPE,
        OP,
        ROOT,
        GROUPING,
        SHORT_RECEIVE,
        LATE_RECEIVE,
        EARLY_RECEIVE
    }

    private static final int STEPS = 8;

    /** Adding this to a count changes every block that is not empty, with 3 or 4 ranks. */
    private static final int LONGER = 24;

    private final Communicator world;
    private final int rank;
    private final int size;
    private final SplittableRandom random;
    private final SplittableRandom own;
    private final Fault fault;
    private final int culprit;
    private final boolean erring;
    private final boolean verifies;
    private final List<Runnable> pending = new ArrayList<>();

    private MismatchedPrograms(Communicator world, long seed, boolean planted) {
        this.world = world;
        rank = world.rank();
        size = world.size();
        random = new SplittableRandom(seed);
        own = new SplittableRandom(seed * size + rank);
        fault = Contract.nth(Fault.values(), (int) seed);
        culprit = culprit(seed, size);
        erring = planted && rank == culprit;
        // Between machines, a call may return before the mismatch is found.
        verifies = !planted || world.localSize() == size;
    }

    /** Takes the first seed and the number of seeds. */
    public static void main(String[] arguments) {
        long first = Long.parseLong(arguments[0]);
        int seeds = Integer.parseInt(arguments[1]);
        try (Communicator referee = Jccl.init(Options.defaults().withBackend(BackendKind.HOST))) {
            for (long seed = first; seed < first + seeds; seed++) {
                assertThat(failures(referee, seed, false)).as("seed %d", seed).isZero();
                assertThat(failures(referee, seed, true)).as("seed %d", seed).isPositive();
            }
            if (referee.isMain()) {
                System.out.println(seeds + " mismatches were found");
            }
        }
    }

    private static long failures(Communicator referee, long seed, boolean planted) {
        int failed = 0;
        try (Communicator world = Jccl.init(Options.defaults().withBackend(BackendKind.NCCL))) {
            // NCCL has rules of its own for a pair's first transfers.
            world.allToAll(DeviceBuffer.wrap(new int[world.size()]), DeviceBuffer.wrap(new int[world.size()]));
            new MismatchedPrograms(world, seed, planted).run();
        } catch (JcclException | AssertionError error) {
            if (!planted || !(error instanceof JcclException known) || known.reason() != Reason.MISMATCH) {
                throw new AssertionError("seed " + seed + (planted ? ", planted" : ""), error);
            }
            assertThat(known.ranks()).as("seed %d: %s", seed, known).hasSize(2).contains(culprit(seed, referee.size()));
            failed = 1;
        }
        return referee.allReduceLong(failed, ReduceOp.SUM);
    }

    private static int culprit(long seed, int size) {
        return new SplittableRandom(~seed).nextInt(size);
    }

    /** Half of the faults come last, where no later call can bring them to light. */
    private void run() {
        int faultyStep = random.nextBoolean() ? STEPS - 1 : random.nextInt(STEPS);
        for (int step = 0; step < STEPS; step++) {
            dawdle();
            if (step == faultyStep) {
                takeFaultyStep();
            } else if (random.nextInt(3) == 0) {
                int sender = random.nextInt(size);
                message(sender, otherThan(sender), count(), 0);
            } else if (random.nextInt(4) == 0) {
                group(true);
            } else {
                make(new Trial(world, kind(any -> true), count()).root(random.nextInt(size)));
            }
        }
        pending.forEach(Runnable::run);
        dawdle();
    }

    private void takeFaultyStep() {
        int count = count();
        int other = otherThan(culprit);
        switch (fault) {
            case KIND -> {
                Collective kind = kind(any -> !any.shifts());
                Collective wrong = kind(any -> !any.shifts() && any != kind);
                make(new Trial(world, erring ? wrong : kind, count));
            }
            case COUNT -> {
                Collective kind = kind(any -> true);
                int root = kind.shifts() ? 1 : culprit;
                make(new Trial(world, kind, erring ? count + LONGER : count).root(root));
            }
            case TYPE ->
                make(new Trial(world, kind(any -> true), count)
                        .of(erring ? DataType.FLOAT32 : DataType.INT32, ReduceOp.SUM));
            case OP ->
                make(new Trial(world, kind(Collective::reduces), count)
                        .of(DataType.INT32, erring ? ReduceOp.MAX : ReduceOp.SUM));
            case ROOT -> {
                int root = random.nextInt(size);
                int wrong = otherThan(root);
                make(new Trial(world, kind(any -> any.hasRoot() && !any.shifts()), count).root(erring ? wrong : root));
            }
            case GROUPING -> group(!erring);
            case SHORT_RECEIVE -> message(other, culprit, count + 1, erring ? 1 : 0);
            case LATE_RECEIVE, EARLY_RECEIVE -> {
                Collective kind = Contract.nth(
                        new Collective[] {Collective.GATHER, Collective.SCATTER, Collective.ALL_TO_ALL},
                        random.nextInt());
                Trial trial = new Trial(world, kind, count).root(kind == Collective.GATHER ? culprit : other);
                if ((fault == Fault.LATE_RECEIVE) != erring) {
                    message(other, culprit, count, 0);
                    make(trial);
                } else {
                    make(trial);
                    message(other, culprit, count, 0);
                }
            }
        }
    }

    /** Each rank chooses for itself whether to block. */
    private void make(Trial trial) {
        Trial.Ready ready = trial.prepare();
        if (own.nextBoolean()) {
            ready.run();
            verify(ready::verify);
        } else {
            expect(ready.start(world.async()), ready::verify);
        }
    }

    private void group(boolean together) {
        List<Trial.Ready> calls = IntStream.range(0, 2)
                .mapToObj(unused -> new Trial(world, kind(any -> !any.shifts()), count()).prepare())
                .toList();
        if (together) {
            Work work = world.async().group(group -> calls.forEach(call -> call.start(group)));
            expect(work, () -> calls.forEach(Trial.Ready::verify));
        } else {
            calls.forEach(call -> expect(call.start(world.async()), call::verify));
        }
    }

    private void message(int sender, int receiver, int count, int missing) {
        int[] sent = IntStream.range(0, count).map(index -> -index - 7).toArray();
        if (rank == sender) {
            world.send(DeviceBuffer.wrap(sent), receiver);
        } else if (rank == receiver) {
            DeviceBuffer buffer = world.allocate(DataType.INT32, count - missing);
            expect(world.async().recv(buffer, sender), () -> assertThat(Contract.ints(buffer))
                    .isEqualTo(sent));
        }
    }

    private void expect(Work work, Runnable check) {
        Runnable finish = () -> {
            work.await();
            verify(check);
        };
        if (own.nextBoolean()) {
            finish.run();
        } else {
            pending.add(finish);
        }
    }

    private void verify(Runnable check) {
        if (verifies) {
            check.run();
        }
    }

    private void dawdle() {
        Contract.pause(own.nextInt(6) == 0 ? 10 : 0);
    }

    private Collective kind(Predicate<Collective> fits) {
        return Contract.nth(
                Arrays.stream(Collective.values()).filter(fits).toArray(Collective[]::new), random.nextInt());
    }

    private int count() {
        return 4 + (random.nextInt(5000) >> random.nextInt(12));
    }

    private int otherThan(int member) {
        return (member + 1 + random.nextInt(size - 1)) % size;
    }
}
