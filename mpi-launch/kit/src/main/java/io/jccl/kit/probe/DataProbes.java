package io.jccl.kit.probe;

import static io.jccl.kit.probe.Behavior.DOES_NOT_WAIT;
import static io.jccl.kit.probe.Behavior.HANGS;
import static io.jccl.kit.probe.Behavior.SUCCEEDS;
import static io.jccl.kit.probe.Behavior.WAITS;

import java.util.Arrays;
import org.bytedeco.cuda.cudart.CUstream_st;
import org.bytedeco.cuda.global.cudart;
import org.bytedeco.cuda.global.nccl;

/** The rules on arithmetic, collectives, messages and groups. */
final class DataProbes {
    private static final int FIRST_VERSION_WITH_WHOLE_AVERAGE = 22907;
    private static final int AWKWARD_COUNT = 4097;
    private static final int COUNT_OF_ONE_MIB = 1 << 18;

    private DataProbes() {}

    static void oneRank(Rank self) {
        Comm comm = new Comm(0);
        Gpu.check(comm.init(1, Comm.newId()));
        int[] ones = new int[AWKWARD_COUNT];
        Arrays.fill(ones, Float.floatToIntBits(1));
        Gpu.upload(ones, comm.input, comm.stream);
        Gpu.upload(new int[AWKWARD_COUNT], comm.output, comm.stream);
        Gpu.check(comm.allReduce(AWKWARD_COUNT, nccl.ncclFloat32, nccl.ncclAvg));
        self.findings.compare(
                "Arithmetic: NCCL " + Comm.version() + " writes all of a one-rank average of 4,097 floats",
                Comm.version() >= FIRST_VERSION_WITH_WHOLE_AVERAGE,
                Arrays.equals(ones, Gpu.download(comm.output, AWKWARD_COUNT, comm.stream)));

        CUstream_st other = Gpu.nonBlockingStream();
        Runnable release = Gate.hold(comm.stream);
        Gpu.check(comm.allReduce(1));
        Call second = self.start(() -> Gpu.finish(
                nccl.ncclAllReduce(comm.input, comm.output, 1, nccl.ncclInt32, nccl.ncclSum, comm.handle, other),
                other));
        self.findings.compare(
                "Collectives: with one rank, a call on another stream, behind its communicator's last one",
                DOES_NOT_WAIT,
                second.waitFor(release));
    }

    static void arithmetic(Rank self) {
        Comm comm = Comm.connect(self);
        self.findings.compare(
                "Arithmetic: the largest int, added to itself",
                -2,
                reduce(comm, Integer.MAX_VALUE, nccl.ncclInt32, nccl.ncclSum));
        self.findings.compare(
                "Arithmetic: the average of the largest float and itself",
                Float.MAX_VALUE,
                reduceFloat(comm, Float.MAX_VALUE, nccl.ncclAvg));
        float oneOrNaN = self.observes() ? 1 : Float.NaN;
        self.findings.compare("Arithmetic: the minimum of 1 and NaN", 1f, reduceFloat(comm, oneOrNaN, nccl.ncclMin));
        self.findings.compare("Arithmetic: the maximum of 1 and NaN", 1f, reduceFloat(comm, oneOrNaN, nccl.ncclMax));
    }

    static void messages(Rank self) {
        Comm comm = Comm.connect(self);
        Gpu.check(comm.finish(comm.broadcast(1)));
        self.expectWithLatePeer(
                "Collectives: a broadcast's root, with a late receiver",
                DOES_NOT_WAIT,
                () -> comm.finish(comm.broadcast(1)),
                () -> comm.finish(comm.broadcast(1)));
        expectSend(self, comm, "1 MiB", DOES_NOT_WAIT, COUNT_OF_ONE_MIB);
        expectSend(self, comm, "64 MiB", WAITS, Comm.MAX_COUNT);

        CUstream_st other = Gpu.nonBlockingStream();
        if (self.observes()) {
            CUstream_st first = Gpu.nonBlockingStream();
            Gpu.check(comm.recv(1, first));
            Gpu.check(cudart.cudaStreamDestroy(first));
        }
        self.expectWithLatePeer(
                "Collectives: a kernel on another stream, behind its communicator's last one on a destroyed stream",
                WAITS,
                () -> Gpu.finish(comm.send(1, other), other),
                () -> comm.finish(Comm.group(() -> comm.send(1), () -> comm.recv(1))));

        if (!self.observes()) {
            Gpu.check(comm.send(8));
        }
        self.expect("Messages: a receive of 4 ints, for a send of 8", SUCCEEDS, () -> comm.finish(comm.recv(4)));
    }

    /** Rank 0's second send is in a later batch than its receive, for which rank 1 sends only after both messages. */
    static void batches(Rank self) {
        Comm comm = Comm.connect(self);
        if (!self.observes()) {
            Gpu.check(comm.recv(1));
            Gpu.check(comm.recv(1));
            Gpu.check(comm.send(1));
        }
        self.expect(
                "Groups: {send, send, recv} against recv, recv and send one by one",
                HANGS,
                () -> comm.finish(Comm.group(() -> comm.send(1), () -> comm.send(1), () -> comm.recv(1))));
    }

    private static void expectSend(Rank self, Comm comm, String size, Behavior emulated, int count) {
        self.expectWithLatePeer(
                "Messages: a send of " + size + ", with a late receiver",
                emulated,
                () -> comm.finish(comm.send(count)),
                () -> comm.finish(comm.recv(count)));
    }

    private static float reduceFloat(Comm comm, float value, int op) {
        return Float.intBitsToFloat(reduce(comm, Float.floatToIntBits(value), nccl.ncclFloat32, op));
    }

    private static int reduce(Comm comm, int bits, int type, int op) {
        Gpu.upload(new int[] {bits}, comm.input, comm.stream);
        Gpu.check(comm.allReduce(1, type, op));
        return Gpu.download(comm.output, 1, comm.stream)[0];
    }
}
