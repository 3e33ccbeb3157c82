package io.jccl.instrumented;

import io.jccl.AsyncCollectives;
import io.jccl.Communicator;
import io.jccl.DataType;
import io.jccl.DeviceBuffer;
import io.jccl.Jccl;
import io.jccl.Mailbox;
import io.jccl.Options;
import io.jccl.Receipt;
import io.jccl.ReduceOp;
import io.jccl.Work;
import io.jccl.launch.MemoryStore;
import io.jccl.testing.Rig;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Phaser;
import java.util.function.Consumer;
import java.util.function.IntConsumer;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** Prints how many operations the library needs for some patterns, each at two sizes. */
public final class OperationCounts {
    static final int FEW = 1000;
    static final int MANY = 10 * FEW;

    private static final Phaser ISSUED = new Phaser(2);

    private OperationCounts() {}

    public static void main(String[] args) {
        Options options = Options.defaults().withStore(new MemoryStore());
        Rig.threads(2, rank -> {
            try (Communicator world = Jccl.init(options.withRank(rank, 2))) {
                for (int rounds : new int[] {FEW, MANY}) {
                    int[] array = new int[rounds];
                    int[] constant = {1};
                    DeviceBuffer whole = world.allocate(DataType.INT32, rounds);
                    withALatePeer(world, "slices", rounds, round -> fillAndReduce(world, whole.slice(round, 1)));
                    withALatePeer(
                            world,
                            "wrappers",
                            rounds,
                            round -> fillAndReduce(
                                    world, DeviceBuffer.wrap(array).slice(rounds - 1 - round, 1)));
                    withALatePeer(world, "sharedReads", rounds, round -> {
                        DeviceBuffer.wrap(new int[1]).copyFrom(constant);
                        world.async().allReduce(DeviceBuffer.wrap(constant), whole.slice(round, 1), ReduceOp.SUM);
                    });
                    groupsAndPlans(world, rounds);
                    matching(world, rounds);
                }
            }
            return rank;
        });
        for (int length : new int[] {FEW, MANY}) {
            System.out.println("chain " + length + " " + Probes.stepsOf(() -> chainOfSlices(length)));
        }
    }

    /** Plans run on a communicator of one rank, because a wait's operations would depend on the clock. */
    private static void groupsAndPlans(Communicator world, int calls) {
        DeviceBuffer in = DeviceBuffer.wrap(new int[calls]);
        DeviceBuffer out = world.allocate(DataType.INT32, calls);
        Consumer<AsyncCollectives> allReduces = group -> scattered(
                calls,
                at -> group.allReduce(in.slice(at, 1), out.slice(at, 1), at % 2 == 0 ? ReduceOp.SUM : ReduceOp.MAX));
        IntFunction<Consumer<AsyncCollectives>> exchangesWith = peer -> group -> {
            scattered(calls, at -> group.send(in.slice(at, 1), peer));
            scattered(calls, at -> group.recv(out.slice(at, 1), peer));
        };
        count(world, "groupOfAllReduces", calls, () -> world.async().group(allReduces));
        count(world, "groupOfSends", calls, () -> world.async().group(exchangesWith.apply(1 - world.rank())));
        try (Communicator alone = world.split(world.rank(), 0)) {
            count(world, "planOfAllReduces", calls, () -> alone.plan(allReduces).run());
            count(world, "planOfSends", calls, () -> alone.plan(exchangesWith.apply(0))
                    .run());
        }
    }

    /** A rank sends to itself, so that all of the matching happens on the thread that is counted. */
    private static void matching(Communicator world, int messages) {
        try (Communicator alone = world.split(world.rank(), 0)) {
            Mailbox mailbox = alone.mailbox();
            List<Work> works = new ArrayList<>();
            IntConsumer send = tag -> works.add(mailbox.sendBytes(new byte[1], 0, tag));
            IntConsumer recv = tag -> works.add(mailbox.recvBytes(tag % 2 == 0 ? 0 : Mailbox.ANY, tag));
            count(world, "messagesFirst", messages, () -> upAndDown(messages, send, recv));
            count(world, "receivesFirst", messages, () -> upAndDown(messages, recv, send));
            count(world, "anyTag", messages, () -> upAndDown(messages, send, tag -> recv.accept(Mailbox.ANY)));
            List<Receipt> posted = new ArrayList<>();
            count(world, "cancels", messages, () -> {
                IntStream.range(0, messages).forEach(i -> posted.add(mailbox.recvBytes(0, 0)));
                scattered(messages, at -> posted.get(at).cancel());
            });
            Work.awaitAll(works);
        }
    }

    private static void upAndDown(int length, IntConsumer up, IntConsumer down) {
        IntStream.range(0, length).forEach(up);
        IntStream.range(0, length).forEach(i -> down.accept(length - 1 - i));
    }

    /** Visits each number below a power of ten once, in an order that takes sorting. */
    private static void scattered(int length, IntConsumer visit) {
        for (int i = 0; i < length; i++) {
            visit.accept(i * 7919 % length);
        }
    }

    private static void fillAndReduce(Communicator world, DeviceBuffer slice) {
        slice.copyFrom(new int[] {1});
        world.async().allReduce(slice, ReduceOp.SUM);
    }

    private static void withALatePeer(Communicator world, String name, int rounds, IntConsumer round) {
        count(world, name, rounds, () -> IntStream.range(0, rounds).forEach(round));
    }

    /** Rank 1 starts once rank 0 has issued everything. */
    private static void count(Communicator world, String name, int rounds, Runnable all) {
        if (world.isMain()) {
            System.out.println(name + " " + rounds + " " + Probes.stepsOf(all));
            ISSUED.arriveAndAwaitAdvance();
        } else {
            ISSUED.arriveAndAwaitAdvance();
            all.run();
        }
        world.barrier();
    }

    /** Takes a piece off the rest again and again, closing as it goes, and in the end closes the first slice. */
    private static void chainOfSlices(int length) {
        DeviceBuffer first = DeviceBuffer.wrap(new int[length]).slice(0, length);
        DeviceBuffer rest = first;
        while (rest.count() > 0) {
            try (DeviceBuffer piece = rest.slice(0, 1)) {
                piece.slice(0, 1).copyFrom(new int[1]);
            }
            rest = rest.slice(1, rest.count() - 1);
        }
        first.close();
    }
}
