package io.jccl.kit.probe;

import static io.jccl.kit.probe.Behavior.DOES_NOT_WAIT;
import static io.jccl.kit.probe.Behavior.HANGS;
import static io.jccl.kit.probe.Behavior.SUCCEEDS;
import static io.jccl.kit.probe.Behavior.WAITS;
import static io.jccl.kit.probe.Behavior.returning;

import java.io.File;
import java.util.List;
import java.util.function.IntSupplier;
import org.bytedeco.cuda.global.nccl;

/** The rules on unique IDs, init and connecting. */
final class ConnectingProbes {
    private static final int FIRST_LAZY_VERSION = 22200;

    private ConnectingProbes() {}

    static void uniqueId(Rank self) {
        // A process's first init can be slow enough to look like a hang.
        Gpu.check(new Comm(0).init(1, Comm.newId()));
        byte[] padding = Comm.newId();
        padding[padding.length - 1] ^= 1;
        self.expect("Unique ID: init with a damaged last byte", SUCCEEDS, () -> new Comm(0).init(1, padding));
        byte[] magic = Comm.newId();
        for (int i = 0; i < Long.BYTES; i++) {
            magic[i] ^= 1;
        }
        self.expect("Unique ID: init with a damaged magic number", HANGS, () -> new Comm(0).init(1, magic));
    }

    static void sharedGpu(Rank self) {
        Comm comm = new Comm(self.number);
        Behavior outcome = returning(comm.init(2, self.broadcast(Comm.newId())));
        self.findings.compare("Init: two ranks on one GPU", returning(nccl.ncclInvalidUsage), outcome);
        self.findings.compare("Init: a failed init leaves a null handle", true, comm.handle.isNull());
    }

    static void sharedGpuEnabled(Rank self) {
        self.findings.compare(
                "Init: two ranks on one GPU, with NCCL_MULTI_RANK_GPU_ENABLE=1",
                Comm.canShareGpus() ? SUCCEEDS : returning(nccl.ncclInvalidUsage),
                returning(new Comm(self.number).init(2, self.broadcast(Comm.newId()))));
    }

    static void lazy(Rank self) {
        Comm comm = joinAndMeasure(self, "lazy connecting");
        expectOnHost(self, comm, "the first allreduce", firstUse(), () -> comm.allReduce(1));
        expectOnHost(self, comm, "the second allreduce", DOES_NOT_WAIT, () -> comm.allReduce(1));
        expectOnHost(self, comm, "the first large allreduce", firstUse(), () -> comm.allReduce(Comm.MAX_COUNT));
        self.expectWithLatePeer("Connecting peers: the first send", WAITS, () -> comm.send(1), () -> comm.recv(1));
        Gpu.check(comm.finish(0));
        self.expectWithLatePeer("Connecting peers: the first receive", WAITS, () -> comm.recv(1), () -> comm.send(1));
        Gpu.check(comm.finish(0));
    }

    static void ring(Rank self) {
        Comm comm = Comm.join(self);
        expectOnHost(self, comm, "the first broadcast", firstUse(), () -> comm.broadcast(1));
        expectOnHost(self, comm, "a large broadcast after it", DOES_NOT_WAIT, () -> comm.broadcast(Comm.MAX_COUNT));
        expectOnHost(self, comm, "a small reduce after it", DOES_NOT_WAIT, () -> comm.reduce(1));
        expectOnHost(self, comm, "a large reduce after it", DOES_NOT_WAIT, () -> comm.reduce(Comm.MAX_COUNT));
    }

    /** The peer's process is a host with ranks 1 and 2. */
    static void unevenHosts(Rank self) {
        if (!Comm.canShareGpus()) {
            self.findings.notProbed("uneven-hosts", "it needs NCCL 2.30");
            return;
        }
        // A process's first init can be slow enough to look like a hang.
        Gpu.check(new Comm(0).init(1, Comm.newId()));
        byte[] id = self.broadcast(Comm.newId());
        if (!self.observes()) {
            List.of(new Comm(1), new Comm(2)).forEach(comm -> self.start(() -> comm.init(3, id)));
        }
        self.expect(
                "Uneven hosts: NCCL " + Comm.version() + "'s init of a rank that is alone, with NCCL_RUNTIME_CONNECT=0",
                Comm.version() / 100 == 231 ? HANGS : SUCCEEDS,
                () -> new Comm(0).init(3, id));
    }

    static void eager(Rank self) {
        Comm comm = joinAndMeasure(self, "NCCL_RUNTIME_CONNECT=0");
        expectOnHost(
                self, comm, "the first allreduce, with NCCL_RUNTIME_CONNECT=0", DOES_NOT_WAIT, () -> comm.allReduce(1));
        self.expectWithLatePeer(
                "Connecting peers: the first send, with NCCL_RUNTIME_CONNECT=0",
                WAITS,
                () -> comm.send(1),
                () -> comm.recv(1));
        Gpu.check(comm.finish(0));
    }

    static void oneSidedGroup(Rank self) {
        Comm comm = Comm.join(self);
        if (!self.observes()) {
            self.start(() -> Comm.group(() -> comm.send(1), () -> comm.recv(1)));
        }
        self.expect(
                "Connecting peers: a first receive, whose peer groups a send and a receive",
                returning(nccl.ncclInternalError),
                () -> comm.recv(1));
    }

    /** What the first use of an algorithm does by default. */
    private static Behavior firstUse() {
        return Comm.version() >= FIRST_LAZY_VERSION ? WAITS : DOES_NOT_WAIT;
    }

    /** Sees whether queueing a collective blocks the host until the peer queues it too. */
    private static void expectOnHost(Rank self, Comm comm, String subject, Behavior emulated, IntSupplier collective) {
        self.expectWithLatePeer("Connecting collectives: queueing " + subject, emulated, collective, collective);
        Gpu.check(comm.finish(0));
    }

    private static Comm joinAndMeasure(Rank self, String setting) {
        File shm = new File("/dev/shm");
        long before = shm.getFreeSpace();
        Comm comm = Comm.join(self);
        self.meet();
        self.findings.measured(
                "/dev/shm that two ranks' init takes, with " + setting,
                (before - shm.getFreeSpace()) / 1_000_000 + " MB");
        return comm;
    }
}
