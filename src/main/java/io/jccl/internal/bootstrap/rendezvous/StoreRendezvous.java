package io.jccl.internal.bootstrap.rendezvous;

import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import io.jccl.internal.os.Host;
import io.jccl.internal.spi.Deadline;
import io.jccl.internal.spi.Failure;
import io.jccl.internal.spi.Ranks;
import io.jccl.internal.spi.Rendezvous;
import io.jccl.internal.spi.Wire;
import io.jccl.store.Store;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Start-up through any {@link Store}, at a fixed number of requests for each rank.
 *
 * <p>In an exchange each rank sets its <em>part</em>, and rank 0 collects the parts into one <em>result</em>, which the
 * others read. A store may hold what earlier or killed runs left, so every init has an <em>epoch</em> of its own, which
 * rank 0 opens. The first exchange is a roll call of random numbers. A rank that finds its own in the result knows that
 * a live rank 0 has heard it; one that does not was in an old epoch, and waits for the next. To move such ranks on,
 * rank 0 voids the old epoch's roll call before it opens the new one.
 *
 * <pre>
 * jccl/epoch           the latest epoch, E
 * jccl/E/open          set once E is open
 * jccl/E/STEP          the result of an exchange; step 0 is the roll call
 * jccl/E/STEP/RANK     a part, which its rank deletes once it has the result
 * jccl/E/left          counts the ranks that have read all that they need
 * jccl/E/empty         set by the last of them
 * </pre>
 *
 * A finished init leaves only its {@code open} and its void roll call, both empty.
 */
public final class StoreRendezvous implements Rendezvous {
    private static final byte[] EMPTY = {};
    private static final int NONCE_BYTES = 16;

    /** All the parts; or else rank 0's error, and the parts that it had, with empty ones between. */
    private record Result(@Nullable Failure failure, List<byte[]> parts) {
        byte[] encode() {
            Wire.Writer out = new Wire.Writer()
                    .putString(failure == null ? "" : failure.text())
                    .putInt(parts.size());
            parts.forEach(out::putBytes);
            if (failure != null) {
                out.putString(failure.reason().name()).putInts(failure.rankArray());
            }
            return out.toBytes();
        }

        static Result decode(byte[] bytes) {
            if (bytes.length == 0) {
                return new Result(null, List.of());
            }
            Wire.Reader in = new Wire.Reader(bytes);
            String error = in.getString();
            List<byte[]> parts = new ArrayList<>();
            for (int left = in.getLength(Integer.BYTES); left > 0; left--) {
                parts.add(in.getBytes());
            }
            return new Result(
                    error.isEmpty() ? null : Failure.of(Reason.valueOf(in.getString()), error, in.getInts()), parts);
        }
    }

    private final Store store;
    private final DeadlineStoreClient errands;
    private final Runnable onClose;
    private final boolean servedByRankZero;
    private final int rank;
    private int size;
    private volatile long epoch;
    private int step;

    /** Runs {@code onClose} when start-up is over, or the roll call has failed. */
    public StoreRendezvous(Store store, Runnable onClose, RankAssignment place) {
        this(store, onClose, place, false);
    }

    /** Also takes whether the store lives in rank 0's process, so that losing it means losing that rank. */
    StoreRendezvous(Store store, Runnable onClose, RankAssignment place, boolean servedByRankZero) {
        this.servedByRankZero = servedByRankZero;
        this.store = store.withPrefix("jccl");
        this.errands = new DeadlineStoreClient(this.store);
        this.onClose = onClose;
        rank = place.rank();
        size = place.size();
    }

    /** Finds the other ranks. It comes before any other call. */
    public StoreRendezvous callRoll(StartupDeadline deadline) {
        deadline.setRank(rank);
        deadline.setPhase("waiting for all " + size + " ranks to call init");
        byte[] mine = new Wire.Writer()
                .putInt(size)
                .putBytes(Host.randomBytes(NONCE_BYTES))
                .toBytes();
        try {
            List<byte[]> roll = exchange(deadline, () -> rank == 0 ? openEpoch(mine) : findEpoch(mine));
            checkSizes(roll, deadline);
            return this;
        } catch (RuntimeException e) {
            close();
            throw e;
        }
    }

    /** Whether the last exception came from the store. */
    boolean storeFailed() {
        return errands.storeFailed();
    }

    @Override
    public int rank() {
        return rank;
    }

    @Override
    public int size() {
        return size;
    }

    @Override
    public byte[] broadcast(byte[] bytes, Deadline deadline) {
        String key = resultKey(++step);
        return run(deadline, () -> {
            if (rank != 0) {
                return errands.await(key);
            }
            store.set(key, bytes);
            return bytes;
        });
    }

    @Override
    public List<byte[]> allGather(byte[] mine, Deadline deadline) {
        step++;
        return exchange(deadline, () -> rank == 0 ? collect(mine) : contribute(mine));
    }

    /** Rank 0 stays until the others have left, as it may be serving the store, and then tidies up. */
    @Override
    public void finish(Deadline deadline) {
        if (rank != 0) {
            errands.runToPart(deadline, this::leave);
            return;
        }
        errands.run(deadline, () -> {
            errands.await(epoch + "/empty");
            store.delete(epoch + "/empty");
            store.delete(epoch + "/left");
            for (int earlier = 1; earlier <= step; earlier++) {
                store.delete(resultKey(earlier));
            }
            store.set(resultKey(0), EMPTY);
            return true;
        });
    }

    @Override
    public void close() {
        errands.close();
        onClose.run();
    }

    private Result openEpoch(byte[] mine) {
        long last = store.add("epoch", 0);
        if (last > 0) {
            store.set(last + "/0", EMPTY);
            // Its rank 0 may have been killed between counting it and opening it.
            store.set(last + "/open", EMPTY);
        }
        epoch = store.add("epoch", 1);
        store.set(epoch + "/open", EMPTY);
        return collect(mine);
    }

    private Result findEpoch(byte[] mine) {
        for (long candidate = Math.max(1, store.add("epoch", 0)); ; candidate++) {
            errands.await(candidate + "/open");
            epoch = candidate;
            Result roll = contribute(mine);
            if (rank < roll.parts().size() && Arrays.equals(roll.parts().get(rank), mine)) {
                return roll;
            }
            epoch = 0;
        }
    }

    private Result contribute(byte[] mine) {
        store.set(partKey(rank), mine);
        Result result = Result.decode(errands.await(resultKey(step)));
        store.delete(partKey(rank));
        return result;
    }

    private Result collect(byte[] mine) {
        List<byte[]> parts = new ArrayList<>(List.of(mine));
        for (int other = 1; other < size; other++) {
            parts.add(errands.await(partKey(other)));
        }
        Result result = new Result(null, parts);
        store.set(resultKey(step), result.encode());
        return result;
    }

    private List<byte[]> exchange(Deadline deadline, Callable<Result> errand) {
        Result result;
        try {
            result = run(deadline, errand);
        } catch (JcclException e) {
            // Once there is a control link, its report says more, and sooner.
            throw errands.storeFailed() || deadline.reportsRanks() ? e : withAbsentees(e);
        }
        Failure failure = result.failure();
        if (failure != null) {
            errands.runAfterFailure(this::leave);
            throw failure.toException();
        }
        return result.parts();
    }

    /** Between the roll call and the control link, the end of its store is the only sign of rank 0's death. */
    private <T> T run(Deadline deadline, Callable<T> errand) {
        try {
            return errands.run(deadline, errand);
        } catch (JcclException e) {
            boolean lost = errands.storeFailed() && e.reason() == Reason.OTHER && !deadline.reportsRanks();
            if (lost && servedByRankZero && rank != 0 && step > 0) {
                throw Failure.of(Reason.RANK_DIED, e.getMessage() + "; rank 0 served it", 0)
                        .toException(e);
            }
            throw e;
        }
    }

    /** Adds to an error the ranks that were being waited for. Rank 0 also hands it to those that did come. */
    private JcclException withAbsentees(JcclException error) {
        String unheard =
                "; rank 0 has not answered: check that it runs, that it was given the same size, and that only one process is rank "
                        + rank;
        AtomicReference<Failure> failure =
                new AtomicReference<>(rank == 0 ? awaiting(error, "") : awaiting(error, unheard, 0));
        if (epoch > 0) {
            errands.runAfterFailure(() -> {
                BitSet absent = new BitSet();
                for (int other = 1; other < size; other++) {
                    absent.set(other, !store.contains(partKey(other)));
                }
                if (!absent.isEmpty() && !absent.get(rank)) {
                    int[] ranks = absent.stream().toArray();
                    failure.set(awaiting(error, "; nothing has come from " + Ranks.list(ranks), ranks));
                }
                if (rank != 0 && store.contains(resultKey(step))) {
                    // Rank 0 gave up in the same moment, and knows best who was missing.
                    failure.set(Objects.requireNonNullElse(
                            Result.decode(errands.awaitBriefly(resultKey(step))).failure(), failure.get()));
                }
                if (rank == 0) {
                    giveUp(Objects.requireNonNull(failure.get()), absent);
                } else {
                    leave();
                }
            });
        }
        return Objects.requireNonNull(failure.get()).toException(error.getCause());
    }

    /** Late ranks are to blame for a timeout, but not for an interrupt. */
    private static Failure awaiting(JcclException error, String detail, int... late) {
        return Failure.of(
                error.reason(), error.getMessage() + detail, error.reason() == Reason.TIMEOUT ? late : error.ranks());
    }

    private void giveUp(Failure failure, BitSet absent) {
        List<byte[]> parts = new ArrayList<>(List.of(EMPTY));
        for (int other = 1; other < size; other++) {
            parts.add(absent.get(other) ? EMPTY : errands.awaitBriefly(partKey(other)));
        }
        store.set(resultKey(step), new Result(failure, parts).encode());
        // The absent will never leave, so rank 0 does it for them.
        leave(absent.cardinality());
        errands.awaitBriefly(epoch + "/empty");
    }

    private void checkSizes(List<byte[]> roll, Deadline deadline) {
        // Rank 0's size says who is last to leave.
        size = roll.size();
        for (int other = 1; other < roll.size(); other++) {
            int theirs = new Wire.Reader(roll.get(other)).getInt();
            if (theirs != size) {
                finish(deadline);
                String text = "init failed: rank 0 was told that the job has " + size + " ranks, but rank " + other
                        + " that it has " + theirs;
                throw Failure.of(Reason.MISMATCH, text, 0, other).toException();
            }
        }
    }

    private void leave() {
        leave(1);
    }

    private void leave(int ranks) {
        if (store.add(epoch + "/left", ranks) >= size - 1) {
            store.set(epoch + "/empty", EMPTY);
        }
    }

    private String resultKey(int ofStep) {
        return epoch + "/" + ofStep;
    }

    private String partKey(int ofRank) {
        return resultKey(step) + "/" + ofRank;
    }
}
