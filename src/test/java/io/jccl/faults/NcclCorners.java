package io.jccl.faults;

import static io.jccl.testing.Conditions.eventually;
import static io.jccl.testing.CudaCalls.succeeds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.jccl.AsyncCollectives;
import io.jccl.Communicator;
import io.jccl.DataType;
import io.jccl.DeviceBuffer;
import io.jccl.Jccl;
import io.jccl.Options;
import io.jccl.Plan;
import io.jccl.ReduceOp;
import io.jccl.Work;
import io.jccl.launch.MemoryStore;
import io.jccl.testing.CudaCalls;
import io.jccl.testing.Rig;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.bytedeco.cuda.global.cudart;

/** The programs of {@link NcclCornersIT}, each for two ranks. They assert what they can, and note the rest. */
final class NcclCorners {
    enum Program {
        LATE_TO_A_NEW_ALGORITHM(NcclCorners::lateToANewAlgorithm),
        BATCHES(NcclCorners::batches),
        FIRST_TRANSFERS(NcclCorners::firstTransfers),
        LATE_BARRIER(NcclCorners::lateBarrier),
        ALLOCATE_LATE(NcclCorners::allocateLate),
        CLOSE_BESIDE_A_RECEIVE(NcclCorners::closeBesideAReceive),
        ABORT_AND_REFILL(NcclCorners::abortAndRefill),
        SEND_AND_EXIT(NcclCorners::sendAndExit),
        ABORT_A_SPLIT(NcclCorners::abortASplit),
        CLOSE_SPLITS(NcclCorners::closeSplits),
        DIE_BEFORE_CONNECTING(NcclCorners::dieBeforeConnecting),
        FAIL_A_SPLIT(NcclCorners::failASplit),
        COPY_BEHIND_A_KERNEL(NcclCorners::copyBehindAKernel),
        FAIL_AFTER_A_CLOSE(NcclCorners::failAfterAClose),
        DIE_AFTER_A_CLOSE(NcclCorners::dieAfterAClose),
        THROW_WHILE_A_PEER_CONNECTS(NcclCorners::throwWhileAPeerConnects),
        FLOOD_A_DEAD_PEER(NcclCorners::floodADeadPeer),
        HEAVY_GROUPS(NcclCorners::heavyGroups),
        ON_THE_PROGRAMS_STREAM(NcclCorners::onTheProgramsStream);

        @SuppressWarnings("ImmutableEnumChecker") // A method reference.
        private final BiConsumer<NcclCorners, Communicator> body;

        Program(BiConsumer<NcclCorners, Communicator> body) {
            this.body = body;
        }
    }

    static final String THREADS = "threads";
    static final Duration TIMEOUT = Duration.ofSeconds(3);

    private static final Options HASTY = Options.defaults().withTimeout(TIMEOUT);
    private static final List<Program> TIME_OUT =
            List.of(Program.LATE_TO_A_NEW_ALGORITHM, Program.BATCHES, Program.COPY_BEHIND_A_KERNEL);

    private final Notes notes;
    private final int rank;

    private NcclCorners(Notes notes, int rank) {
        this.notes = notes;
        this.rank = rank;
    }

    public static void main(String[] arguments) {
        Notes notes = new Notes(Path.of(arguments[0]));
        Program program = Program.valueOf(arguments[1]);
        if (arguments.length > 2) {
            Options options = Options.defaults().withStore(new MemoryStore());
            Rig.threads(2, rank -> new NcclCorners(notes, rank)
                    .run(program, options.withRank(rank, 2).withDevice(rank)));
        } else {
            Ranks.getReady(notes);
            new NcclCorners(notes, Ranks.rank()).run(program, TIME_OUT.contains(program) ? HASTY : Options.defaults());
        }
    }

    private boolean run(Program program, Options options) {
        try (Communicator world = Jccl.init(options)) {
            program.body.accept(this, world);
        }
        return true;
    }

    private void expectFailure(Runnable call) {
        notes.write("told." + rank, Ranks.failureOf(call));
    }

    private static void connectPairs(Communicator world) {
        world.allToAll(DeviceBuffer.wrap(new int[2]), DeviceBuffer.wrap(new int[2]));
    }

    /** The two sizes have the same power of two, and lie on either side of the emulator's change from tree to ring. */
    private void lateToANewAlgorithm(Communicator world) {
        world.allReduce(world.allocate(DataType.INT8, 40_000), ReduceOp.SUM);
        if (rank == 0) {
            expectFailure(() -> world.allReduce(world.allocate(DataType.INT8, 50_000), ReduceOp.SUM));
        }
        notes.await("told.0");
    }

    private void batches(Communicator world) {
        connectPairs(world);
        DeviceBuffer values = world.allocate(DataType.INT32, 3);
        DeviceBuffer a = values.slice(0, 1);
        DeviceBuffer b = values.slice(1, 1);
        DeviceBuffer c = values.slice(2, 1);
        expectFailure(() -> {
            if (rank == 0) {
                world.async()
                        .group(group -> List.of(group.send(a, 1), group.send(b, 1), group.recv(c, 1)))
                        .await();
            } else {
                world.recv(a, 0);
                world.recv(b, 0);
                world.send(c, 0);
            }
        });
    }

    private void firstTransfers(Communicator world) {
        DeviceBuffer out = world.allocate(DataType.INT32, 1);
        DeviceBuffer in = world.allocate(DataType.INT32, 1);
        expectFailure(() -> {
            if (rank == 0) {
                world.async()
                        .group(group -> List.of(group.send(out, 1), group.recv(in, 1)))
                        .await();
            } else {
                world.recv(in, 0);
            }
        });
    }

    private void lateBarrier(Communicator world) {
        world.barrier();
        Ranks.sleep(100L * rank);
        world.barrier();
    }

    /** Before each call, rank 0's kernel has long been waiting when rank 1 needs memory of one kind or another. */
    private void allocateLate(Communicator world) {
        Runnable lag = () -> Ranks.sleep(50L * rank);
        lag.run();
        DeviceBuffer ones = world.allocate(DataType.INT32, 1);
        ones.copyFrom(new int[] {1});
        world.allReduce(ones, ReduceOp.SUM);

        int[] staged = new int[100_000];
        Arrays.fill(staged, 1);
        lag.run();
        world.allReduce(DeviceBuffer.wrap(staged), ReduceOp.SUM);
        assertThat(staged).containsOnly(2);

        // More than there are pinned slots for.
        for (int split = 0; split < 40; split++) {
            Communicator team = world.split(0, rank);
            assertThat(team.allReduceLong(1, ReduceOp.SUM)).isEqualTo(2);
        }
        lag.run();
        ones.close();
        world.barrier();
    }

    private void closeBesideAReceive(Communicator world) {
        connectPairs(world);
        Communicator child = world.split(0, rank);
        DeviceBuffer value = world.allocate(DataType.INT32, 1);
        Work receive = rank == 1 ? world.async().recv(value, 0) : null;
        notes.write("closing." + rank, "");
        child.close();
        notes.write("closed." + rank, "");
        if (rank == 0) {
            notes.await("closed.1");
            world.send(value, 1);
        } else {
            receive.await();
        }
    }

    /** Rank 1 keeps its end open, so rank 0's abort is not the last of the process. */
    private void abortAndRefill(Communicator world) {
        connectPairs(world);
        if (rank == 0) {
            try (Communicator owner = Jccl.init(Options.defaults().withDevice(0))) {
                DeviceBuffer buffer = owner.allocate(DataType.INT32, 1);
                Work receive = world.async().recv(buffer, 1);
                Ranks.sleep(50);
                world.abort("enough");
                expectFailure(receive::await);
                buffer.copyFrom(new int[] {7});
                Ranks.sleep(100);
                int[] value = new int[1];
                buffer.copyTo(value);
                notes.write("refilled", value[0]);
            }
        }
        notes.await("refilled");
    }

    private void sendAndExit(Communicator world) {
        connectPairs(world);
        world.barrier();
        int[] values = new int[100_000];
        if (rank == 1) {
            Arrays.fill(values, 7);
            world.send(DeviceBuffer.wrap(values), 0);
            System.exit(0);
        }
        eventually("rank 1 to end", () -> Cluster.hasEnded(notes, 1));
        // Its sockets close only with its last thread.
        Ranks.sleep(300);
        world.recv(DeviceBuffer.wrap(values), 1);
        assertThat(values).containsOnly(7);
    }

    private void abortASplit(Communicator world) {
        try (Communicator team = world.split(0, rank)) {
            world.barrier();
            if (rank == 0) {
                notes.await("split");
                team.abort("enough");
            } else {
                notes.write("split", "");
            }
        }
        Ranks.sleep(100L * rank);
        assertThat(world.allReduceLong(1, ReduceOp.SUM)).isEqualTo(2);
    }

    private void closeSplits(Communicator world) {
        // Two JVMs that do the same get the same identity hashes, and so could agree on an order by luck.
        notes.write("hash." + rank, rank == 0 ? 0 : new Object().hashCode());
        for (int split = 0; split < 4; split++) {
            world.split(0, rank).barrier();
        }
        if (rank == 1 && notes.has("be late")) {
            notes.await("closed.0");
        }
        notes.write("closing." + rank, "");
        world.close();
        notes.write("closed." + rank, "");
    }

    private void dieBeforeConnecting(Communicator world) {
        if (rank == 1) {
            notes.await("connecting");
            Runtime.getRuntime().halt(0);
        }
        Ranks.inBackground(() -> {
            eventually("NCCL to connect", () -> Ranks.anyThreadIsInside("ncclGroupEnd"));
            notes.write("connecting", "");
        });
        expectFailure(() -> world.recv(DeviceBuffer.wrap(new int[1]), 1));
        awaitNoThreadInNccl();
    }

    /** The test makes rank 1's split fail. That rank then stays, so that NCCL sees no dead peer. */
    private void failASplit(Communicator world) {
        expectFailure(() -> world.split(0, rank));
        if (rank == 0) {
            awaitNoThreadInNccl();
        }
        notes.await("freed");
    }

    private void failAfterAClose(Communicator world) {
        afterRankZeroCloses(world, () -> world.abort("enough"));
    }

    private void dieAfterAClose(Communicator world) {
        afterRankZeroCloses(world, () -> Runtime.getRuntime().halt(0));
    }

    /** Rank 1 stays until rank 0's teardown has ended, so that its exit cannot be what ends it. */
    private void afterRankZeroCloses(Communicator world, Runnable mishap) {
        world.barrier();
        if (rank == 0) {
            Ranks.inBackground(() -> {
                eventually("the teardown", () -> Ranks.anyThreadIsInside("endComm"));
                notes.write("closed", "");
            });
            world.close();
            awaitNoThreadInNccl();
        } else {
            notes.await("closed");
            mishap.run();
            notes.await("freed");
        }
    }

    /** The lowest rank is the stuck one, because the others are clients of its proxy thread. */
    private void throwWhileAPeerConnects(Communicator world) {
        if (rank == 0) {
            expectFailure(() -> world.recv(DeviceBuffer.wrap(new int[1]), 1));
        } else {
            eventually("NCCL to connect", () -> Ranks.anyThreadIsInside("ncclGroupEnd"));
            world.abort("enough");
        }
        awaitNoThreadInNccl();
    }

    /** These groups come to more than NCCL's queue of work holds. Rank 1 dies once rank 0 has stopped getting anywhere. */
    private void floodADeadPeer(Communicator world) {
        DeviceBuffer values = world.allocate(DataType.INT32, 100);
        Consumer<AsyncCollectives> sums = sumEach(values);
        world.async().group(sums).await();
        if (rank == 1) {
            notes.await("flooding");
            Ranks.sleep(500);
            Runtime.getRuntime().halt(0);
        }
        notes.write("flooding", "");
        expectFailure(() -> {
            for (int group = 0; group < 120; group++) {
                world.async().group(sums);
            }
        });
        awaitNoThreadInNccl();
    }

    /** The test gives NCCL a queue of 64 KiB, which holds 512 collectives. */
    private void heavyGroups(Communicator world) {
        int[] values = new int[1200];
        Arrays.setAll(values, index -> index);
        DeviceBuffer buffer = world.allocate(DataType.INT32, values.length);
        buffer.copyFrom(values);
        succeeds(cudart.cudaSetDevice(rank));
        var stream = CudaCalls.newStream(cudart.cudaStreamNonBlocking);
        try (Plan plan = world.plan(sumEach(buffer))) {
            plan.run();
            plan.start().await();
            plan.start(stream.address()).await();
        }
        succeeds(cudart.cudaStreamDestroy(stream));
        buffer.copyTo(values);
        assertThat(values)
                .isEqualTo(IntStream.range(0, values.length)
                        .map(index -> 8 * index)
                        .toArray());

        assertThatIllegalArgumentException()
                .isThrownBy(() -> world.async().group(group -> IntStream.range(0, values.length)
                        .forEach(index -> group.send(buffer, 1 - rank))))
                .withMessage(
                        "group: it comes to 1200 sends and receives, and NCCL takes 682 at once; make smaller groups,"
                                + " or raise NCCL_WORK_FIFO_BYTES above 65536 on all ranks");
        world.barrier();
    }

    /** At the end, rank 0's call fails while it is held back on that stream, and its buffer is closed. */
    private void onTheProgramsStream(Communicator world) {
        DeviceBuffer value = world.allocate(DataType.INT32, 1);
        value.copyFrom(new int[] {1});
        succeeds(cudart.cudaSetDevice(rank));
        var stream = CudaCalls.newStream(cudart.cudaStreamNonBlocking);
        world.async(stream.address()).allReduce(value, ReduceOp.SUM);
        try (Plan plan = world.plan(sumEach(value))) {
            plan.start(stream.address()).await();
        }
        int[] sum = new int[1];
        value.copyTo(sum);
        assertThat(sum).containsExactly(4);

        if (rank == 0) {
            notes.await("summed");
            CompletableFuture<Boolean> gate = CudaCalls.gate(stream);
            Work held = world.async(stream.address()).allReduce(value, ReduceOp.SUM);
            world.abort("enough");
            expectFailure(held::await);
            value.close();
            Ranks.sleep(100);
            CudaCalls.open(gate);
            succeeds(cudart.cudaStreamSynchronize(stream));
            notes.write("opened", "");
        } else {
            notes.write("summed", "");
            notes.await("opened");
        }
        succeeds(cudart.cudaStreamDestroy(stream));
    }

    private static Consumer<AsyncCollectives> sumEach(DeviceBuffer values) {
        return group -> LongStream.range(0, values.count())
                .forEach(index -> group.allReduce(values.slice(index, 1), ReduceOp.SUM));
    }

    private void awaitNoThreadInNccl() {
        eventually("the stuck thread to end", () -> Thread.getAllStackTraces().keySet().stream()
                .noneMatch(thread -> thread.getName().startsWith("jccl-nccl-")));
        notes.write("freed" + (rank == 0 ? "" : "." + rank), "");
    }

    private void copyBehindAKernel(Communicator world) {
        DeviceBuffer buffer = world.allocate(DataType.INT32, 1);
        succeeds(cudart.cudaSetDevice(rank));
        var stream = CudaCalls.newStream(cudart.cudaStreamNonBlocking);
        CompletableFuture<Boolean> gate = CudaCalls.gate(stream);
        expectFailure(rank == 0 ? () -> buffer.copyFrom(new int[] {1}) : () -> world.allocate(DataType.INT32, 1));
        CudaCalls.open(gate);
        succeeds(cudart.cudaStreamDestroy(stream));

        buffer.copyFrom(new int[] {rank + 2});
        world.allReduce(buffer, ReduceOp.SUM);
        int[] sum = new int[1];
        buffer.copyTo(sum);
        assertThat(sum).containsExactly(5);
    }
}
