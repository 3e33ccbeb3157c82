package io.jccl.faults;

import static io.jccl.Communicator.NO_RANK;
import static io.jccl.testing.Conditions.eventually;

import io.jccl.Communicator;
import io.jccl.DataType;
import io.jccl.DeviceBuffer;
import io.jccl.Jccl;
import io.jccl.JcclException;
import io.jccl.Mailbox;
import io.jccl.Plan;
import io.jccl.Receipt;
import io.jccl.ReduceOp;
import io.jccl.Work;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** The fault matrix's program: verified calls under {@code Jccl.run}, until one rank meets its fault. */
final class Victim {
    enum Fault {
        KILL,
        STOP,
        THROW,
        EXIT,
        SKIP
    }

    enum Phase {
        /** The other ranks are in init, and there is no control link yet. */
        EARLY_INIT,
        /** The control link has just been made. */
        LATE_INIT,
        SMALL_CALL,
        LARGE_CALL,
        /** A plan of short allreduces, which is run and started by turns. */
        PLAN,
        /** Every other rank exchanges with the culprit. */
        SEND_RECV,
        /** The same through the mailbox, in messages of several fragments. */
        MAILBOX,
        /** An uneven reduce-scatter and all-gather. */
        UNEVEN,
        CLOSE;

        /** Whether the ranks only send to each other, so that a barrier in its place is no mismatch. */
        boolean isPairwise() {
            return this == SEND_RECV || this == MAILBOX;
        }
    }

    /** A rank that is never the culprit, and notes what init throws. */
    static final int WITNESS = 1;

    /** A variable that says how many ranks should share this one's machine, if not all do. */
    static final String NEIGHBOURS = "TEST_NEIGHBOURS";

    private static final int FAULTY_STEP = 2;

    private final Notes notes;
    private final Fault fault;
    private final Phase phase;
    private final int culprit;
    private final boolean guilty;
    private final int delayMillis;
    private final int rank = Ranks.rank();
    private final Thread main = Thread.currentThread();

    private Victim(String[] arguments) {
        notes = new Notes(Path.of(arguments[0]));
        fault = Fault.valueOf(arguments[1]);
        phase = Phase.valueOf(arguments[2]);
        culprit = Integer.parseInt(arguments[3]);
        guilty = rank == culprit;
        delayMillis = Integer.parseInt(arguments[4]);
    }

    public static void main(String[] arguments) {
        new Victim(arguments).run();
    }

    private void run() {
        Ranks.getReady(notes);
        if (guilty && phase == Phase.EARLY_INIT) {
            Ranks.sleep(delayMillis);
            strike();
            return;
        }
        if (guilty && phase == Phase.LATE_INIT) {
            strikeWhen(this::awaitLink);
        } else if (phase == Phase.LATE_INIT) {
            Ranks.inBackground(() -> {
                eventually("the link", Victim::hasWatchdog);
                notes.write("linked." + rank, "");
            });
        }
        if (rank == WITNESS && (phase == Phase.EARLY_INIT || phase == Phase.LATE_INIT)) {
            // Jccl.run would keep init's exception to itself.
            noteFailure(() -> work(Jccl.init()));
        } else {
            Jccl.run(world -> noteFailure(() -> work(world)));
        }
    }

    private void noteFailure(Runnable calls) {
        try {
            calls.run();
        } catch (JcclException e) {
            notes.write("blame." + rank, Ranks.blame(e));
            notes.write("threw." + rank, e.getMessage());
            throw e;
        }
    }

    private void work(Communicator world) {
        if (guilty && phase == Phase.LATE_INIT) {
            // Init was too quick for the fault, which is on its way.
            eventually("the fault", main::isInterrupted);
            throw new IllegalStateException("a planted fault");
        }
        String neighbours = System.getenv(NEIGHBOURS);
        if (world.localSize() != (neighbours == null ? world.size() : Integer.parseInt(neighbours))) {
            notes.write("wrong", "rank " + rank + " is one of " + world.localSize() + " on its machine");
        }
        long[] values = new long[count(world.size())];
        DeviceBuffer buffer = world.allocate(DataType.INT64, values.length);
        Plan plan = world.plan(calls -> {
            calls.allReduce(buffer.slice(0, 1), ReduceOp.SUM);
            calls.allReduce(buffer.slice(1, values.length - 1L), ReduceOp.SUM);
        });
        boolean endless = phase != Phase.CLOSE && fault != Fault.SKIP;
        for (int step = 0; endless || step <= FAULTY_STEP; step++) {
            Arrays.fill(values, (step + 1L) << rank);
            buffer.copyFrom(values);
            if (guilty && step == FAULTY_STEP && phase != Phase.CLOSE) {
                if (fault == Fault.SKIP || fault == Fault.THROW) {
                    if (phase.isPairwise()) {
                        // Otherwise its barrier might time out first, and blame the ranks that wait for it.
                        world.setTimeout(Duration.ofMinutes(1));
                    }
                    strike();
                    break;
                }
                strikeWhen(() -> {
                    Ranks.sleep(delayMillis);
                    Ranks.awaitInside(main, "communicate");
                });
            }
            communicate(world, buffer, plan, step);
            buffer.copyTo(values);
            verify(values, (step + 1L) * ((1 << world.size()) - 1));
        }
        world.barrier();
        if (guilty && phase == Phase.CLOSE) {
            if (fault == Fault.THROW) {
                strike();
            }
            Thread striker = Ranks.inBackground(this::strike);
            world.close();
            eventually("the fault", () -> !striker.isAlive());
        }
    }

    private int count(int size) {
        return switch (phase) {
            case LARGE_CALL -> 8 << 20;
            case MAILBOX -> 50_000;
            case UNEVEN -> (int) LongStream.of(blocks(size)).sum();
            case PLAN -> 3;
            default -> 1;
        };
    }

    private static long[] blocks(int size) {
        return LongStream.range(0, size).map(owner -> 1000 * owner).toArray();
    }

    /** Leaves the ranks' sum in the buffer. */
    private void communicate(Communicator world, DeviceBuffer buffer, Plan plan, int step) {
        if (phase == Phase.SEND_RECV) {
            sumByExchanges(world, buffer);
        } else if (phase == Phase.MAILBOX) {
            sumByMail(world, buffer, step);
        } else if (phase == Phase.UNEVEN) {
            long[] counts = blocks(world.size());
            DeviceBuffer own = buffer.slice(Arrays.stream(counts, 0, rank).sum(), counts[rank]);
            world.reduceScatter(buffer, counts, own, ReduceOp.SUM);
            world.allGather(own, buffer, counts);
        } else if (phase != Phase.PLAN) {
            world.allReduce(buffer, ReduceOp.SUM);
        } else if (step % 2 == 0) {
            plan.run();
        } else {
            plan.start().await();
        }
    }

    /** The culprit trades values with each other rank, and then sends it the sum. */
    private void sumByExchanges(Communicator world, DeviceBuffer buffer) {
        long[] theirs = new long[1];
        if (!guilty) {
            world.sendRecv(buffer, culprit, DeviceBuffer.wrap(theirs), culprit);
            world.sendRecv(null, NO_RANK, buffer, culprit);
            return;
        }
        int[] others =
                IntStream.range(0, world.size()).filter(peer -> peer != rank).toArray();
        long[] total = new long[1];
        buffer.copyTo(total);
        for (int peer : others) {
            world.sendRecv(buffer, peer, DeviceBuffer.wrap(theirs), peer);
            total[0] += theirs[0];
        }
        buffer.copyFrom(total);
        for (int peer : others) {
            world.sendRecv(buffer, peer, null, NO_RANK);
        }
    }

    /** The culprit takes the others' values in any order, and sends each the sum. */
    private void sumByMail(Communicator world, DeviceBuffer buffer, int tag) {
        Mailbox mailbox = world.mailbox();
        long[] total = new long[(int) buffer.count()];
        long[] theirs = new long[total.length];
        buffer.copyTo(total);
        if (!guilty) {
            Work sent = mailbox.send(DeviceBuffer.wrap(total), culprit, tag);
            if (rank != WITNESS) {
                mailbox.probe(culprit, tag);
            }
            Work.awaitAll(mailbox.recv(DeviceBuffer.wrap(theirs), culprit, tag), sent);
            buffer.copyFrom(theirs);
            return;
        }
        List<Integer> sources = new ArrayList<>();
        while (sources.size() < world.size() - 1) {
            int source = sources.isEmpty() ? mailbox.probe(Mailbox.ANY, tag).source() : Mailbox.ANY;
            Receipt receipt = mailbox.recv(DeviceBuffer.wrap(theirs), source, tag);
            receipt.await();
            sources.add(receipt.source());
            Arrays.setAll(total, i -> total[i] + theirs[i]);
        }
        Work.awaitAll(sources.stream()
                .map(peer -> mailbox.send(DeviceBuffer.wrap(total), peer, tag))
                .toList());
        buffer.copyFrom(total);
    }

    private void verify(long[] values, long expected) {
        for (long value : values) {
            if (value != expected) {
                notes.write("wrong", "rank " + rank + " got " + value + " for " + expected);
                return;
            }
        }
    }

    private void strikeWhen(Runnable wait) {
        Ranks.inBackground(() -> {
            wait.run();
            strike();
        });
    }

    private void strike() {
        notes.write("fault", fault);
        switch (fault) {
            case KILL, STOP -> {
                Ranks.signal(fault.name(), ProcessHandle.current().pid());
                Ranks.linger();
            }
            case EXIT -> System.exit(3);
            case THROW -> {
                if (Thread.currentThread().equals(main)) {
                    throw new IllegalStateException("a planted fault");
                }
                main.interrupt();
            }
            case SKIP -> {}
        }
    }

    /** A launcher would kill ranks that had yet to connect, before they had anything to say. */
    private void awaitLink() {
        eventually("the link", Victim::hasWatchdog);
        for (int other = 0; System.getenv("RANK") == null && other < Ranks.size(); other++) {
            if (other != rank) {
                notes.await("linked." + other);
            }
        }
    }

    private static boolean hasWatchdog() {
        Thread[] threads = new Thread[64];
        return Arrays.stream(threads, 0, Thread.enumerate(threads))
                .anyMatch(each -> each.getName().equals("jccl-watchdog"));
    }
}
