package io.jccl.contract;

import io.jccl.AsyncCollectives;
import io.jccl.BackendKind;
import io.jccl.Communicator;
import io.jccl.DataType;
import io.jccl.DeviceBuffer;
import io.jccl.ReduceOp;
import io.jccl.Work;
import java.util.Objects;
import java.util.stream.Stream;

/** One call on fresh buffers, after which its output, its input and the memory around both are checked. */
final class Trial {
    private final Communicator team;
    private final Collective kind;
    private final int count;
    private DataType type = DataType.INT32;
    private ReduceOp op = ReduceOp.SUM;
    private int root;
    private boolean inPlace;
    private Storage sendStorage = Storage.ALLOCATED;
    private Storage recvStorage = Storage.ALLOCATED;

    Trial(Communicator team, Collective kind, int count) {
        this.team = team;
        this.kind = kind;
        this.count = count;
        root = team.size() - 1;
    }

    Trial of(DataType newType, ReduceOp newOp) {
        type = newType;
        op = newOp;
        return this;
    }

    Trial root(int newRoot) {
        root = newRoot;
        return this;
    }

    /** Applies where the call can work in place. Ranks need not agree on it. */
    Trial inPlace(boolean wanted) {
        inPlace = wanted;
        return this;
    }

    Trial in(Storage storage) {
        return in(storage, storage);
    }

    Trial in(Storage forSend, Storage forRecv) {
        sendStorage = forSend;
        recvStorage = forRecv;
        return this;
    }

    /** Makes the blocking call, and verifies it. */
    void run() {
        Ready ready = prepare();
        try {
            ready.run();
        } catch (RuntimeException e) {
            throw new AssertionError(this + " threw", e);
        }
        ready.verify();
    }

    Ready prepare() {
        return new Ready();
    }

    @Override
    public String toString() {
        return kind + " of " + count + " x " + type + (kind.reduces() ? ", " + op : "")
                + (kind.hasRoot() ? ", root " + root : "") + (inPlace ? ", in place" : "") + ", from " + sendStorage
                + " to " + recvStorage + ", as rank " + team.rank() + " of " + team.size();
    }

    /** A trial whose buffers are filled. */
    final class Ready {
        private final Call call = new Call(kind, op, root, count, team.size());
        private final int rank = team.rank();
        private final Inputs inputs =
                new Tiles(type, op, team.size(), Objects.hash(kind.name(), op.name(), root, count));
        private final boolean shared = inPlace && call.worksInPlace(rank);
        private final int recvAt = shared ? call.recvOffset(rank) : 0;
        private Fenced source;
        private Fenced target;
        private DeviceBuffer send;
        private DeviceBuffer recv;

        private Ready() {
            int sendCount = call.sendCount(rank);
            int recvCount = call.recvCount(rank);
            int fence = count % 2 == 0 ? 64 : 3;
            if (sendCount != Call.ABSENT) {
                int sendAt = shared ? call.sendOffset(rank) : 0;
                source =
                        new Fenced(team, sendStorage, type, shared ? Math.max(sendCount, recvCount) : sendCount, fence);
                source.setImage(sendAt, inputs.of(rank, 0, sendCount));
                source.loadImage();
                send = source.slice(sendAt, sendCount);
            }
            if (shared) {
                target = source;
            } else if (recvCount != Call.ABSENT) {
                target = new Fenced(team, recvStorage, type, recvCount, fence);
                target.loadImage();
            }
            recv = target == null ? null : target.slice(recvAt, recvCount);
        }

        void run() {
            call.run(team, send, recv);
        }

        Work start(AsyncCollectives calls) {
            return call.start(calls, rank, send, recv);
        }

        /** Puts back what the buffers held before the call. */
        void refill() {
            Stream.of(source, target).filter(Objects::nonNull).forEach(Fenced::loadImage);
        }

        /** Also frees the buffers. */
        void verify() {
            try (Fenced from = shared ? null : source;
                    Fenced to = target) {
                if (to != null) {
                    to.setImage(recvAt, call.expected(rank, inputs));
                    to.assertImage("recv", tolerance());
                }
                if (from != null) {
                    from.assertImage("send", 0);
                }
            } catch (AssertionError e) {
                throw new AssertionError(Trial.this + ": " + e.getMessage(), e);
            }
        }

        /** NCCL's average rounds 1/size, each input times that, and each sum. All else is exact on these inputs. */
        private double tolerance() {
            boolean rounds = team.backend() == BackendKind.NCCL
                    && kind.reduces()
                    && op == ReduceOp.AVG
                    && Elements.isFloat(type)
                    && Integer.bitCount(team.size()) > 1;
            return rounds ? Math.scalb(team.size() + 2.0, -Elements.fractionBits(type) - 1) : 0;
        }
    }
}
