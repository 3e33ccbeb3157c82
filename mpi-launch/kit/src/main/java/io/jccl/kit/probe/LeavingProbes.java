package io.jccl.kit.probe;

import static io.jccl.kit.probe.Behavior.DOES_NOT_WAIT;
import static io.jccl.kit.probe.Behavior.HANGS;
import static io.jccl.kit.probe.Behavior.SUCCEEDS;
import static io.jccl.kit.probe.Behavior.WAITS;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.bytedeco.cuda.global.cudart;
import org.bytedeco.cuda.global.nccl;
import org.bytedeco.cuda.nccl.ncclComm;

/** The rules on abort, revoke and destroy. */
final class LeavingProbes {
    private static final int FIRST_VERSION_WITH_REVOKE = 22807;

    private static final int FIRST_VERSION_WITH_HOST_BARRIER = 23100;

    /** JavaCPP's presets for CUDA 12 lack {@code ncclCommRevoke}. */
    private static final int FIRST_RUNTIME_WITH_REVOKE = 13000;

    private LeavingProbes() {}

    static void abort(Rank self) {
        Comm comm = Comm.connect(self);
        if (self.observes()) {
            Gpu.check(comm.recv(1));
            long start = System.nanoTime();
            self.expect("Leaving: abort, with a receive pending", SUCCEEDS, () -> nccl.ncclCommAbort(comm.handle));
            long millis = Duration.ofNanos(System.nanoTime() - start).toMillis();
            self.findings.measured("Abort", millis + " ms");
            self.findings.compare("Leaving: abort takes 0.25 to 1.5 s", true, millis >= 250 && millis <= 1500);
            self.expect("Failure: waiting for an aborted kernel's stream", SUCCEEDS, () -> Gpu.finish(0, comm.stream));
        }
    }

    static void sharedAbort(Rank self) {
        Comm parent = Comm.connect(self);
        ncclComm child = new ncclComm();
        Gpu.check(parent.split(child));
        self.meet();
        self.expect(
                "Failure: with NCCL_COMM_SPLIT_SHARE_RESOURCES=1, an allreduce with no peer, after a split's abort",
                SUCCEEDS,
                () -> {
                    Gpu.check(nccl.ncclCommAbort(child));
                    return Gpu.finish(parent.allReduce(1), parent.stream);
                });
    }

    static void revoke(Rank self) {
        int[] runtime = new int[1];
        Gpu.check(cudart.cudaRuntimeGetVersion(runtime));
        if (Comm.version() < FIRST_VERSION_WITH_REVOKE || runtime[0] < FIRST_RUNTIME_WITH_REVOKE) {
            self.findings.notProbed("revoke", "it needs NCCL 2.28.7 and CUDA 13");
            return;
        }
        Comm comm = Comm.connect(self);
        Comm held = Comm.connect(self);
        self.expect("Revoke: a revoke, and then waiting for a pending receive's stream", SUCCEEDS, () -> {
            Gpu.check(comm.recv(1));
            return Gpu.finish(nccl.ncclCommRevoke(comm.handle, 0), comm.stream);
        });
        if (self.observes()) {
            Runnable release = Gate.hold(held.stream);
            Gpu.check(held.recv(1));
            self.findings.compare(
                    "Revoke: a revoke, while a receive is queued behind other work",
                    WAITS,
                    self.start(() -> nccl.ncclCommRevoke(held.handle, 0)).waitFor(release));
        }
    }

    static void destroyBesideAnAbort(Rank self) {
        if (!Comm.canShareGpus()) {
            self.findings.notProbed("destroy-beside-an-abort", "it needs NCCL 2.30");
            return;
        }
        Comm comm = Comm.connect(self);
        self.expectWithLatePeer(
                "Destroy's barrier: NCCL " + Comm.version() + "'s destroy, with a peer on this host that aborts late",
                Comm.version() >= FIRST_VERSION_WITH_HOST_BARRIER ? HANGS : WAITS,
                comm::destroy,
                () -> nccl.ncclCommAbort(comm.handle));
    }

    static void destroyBetweenHosts(Rank self) {
        expectDestroy(self, "on another host", DOES_NOT_WAIT);
        if (self.observes()) {
            Comm alone = new Comm(0);
            Gpu.check(alone.init(1, Comm.newId()));
            Runnable release = Gate.hold(Gpu.nonBlockingStream());
            self.findings.compare(
                    "Leaving: destroy, while another stream is busy",
                    WAITS,
                    self.start(alone::destroy).waitFor(release));
        }
    }

    static void destroyOnOneHost(Rank self) {
        expectDestroy(self, "on this host", WAITS);
    }

    static void destroyWithoutCuMem(Rank self) {
        expectDestroy(self, "on this host and NCCL_CUMEM_ENABLE=0", DOES_NOT_WAIT);
    }

    static void destroyInOneProcess(Rank self) {
        byte[] id = Comm.newId();
        CompletableFuture<Void> peer = CompletableFuture.runAsync(() -> {
            Gpu.check(cudart.cudaSetDevice(1));
            Gpu.check(new Comm(1).init(2, id));
        });
        Comm first = new Comm(0);
        Gpu.check(first.init(2, id));
        peer.join();
        Runnable release = Gate.hold(first.stream);
        self.findings.compare(
                "Leaving: the first destroy of a process's two ranks, while a stream is busy",
                DOES_NOT_WAIT,
                self.start(first::destroy).waitFor(release));
    }

    private static void expectDestroy(Rank self, String where, Behavior emulated) {
        Comm comm = Comm.connect(self);
        self.expectWithLatePeer("Leaving: destroy, with a late peer " + where, emulated, comm::destroy, comm::destroy);
    }
}
