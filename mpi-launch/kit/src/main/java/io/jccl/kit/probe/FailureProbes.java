package io.jccl.kit.probe;

import static io.jccl.kit.probe.Behavior.HANGS;
import static io.jccl.kit.probe.Behavior.returning;

import org.bytedeco.cuda.global.nccl;
import org.bytedeco.cuda.nccl.ncclComm;

/** The rules on dead peers and mismatched calls. */
final class FailureProbes {
    private static final Behavior REMOTE_ERROR = returning(nccl.ncclRemoteError);
    private static final int COUNT_OF_400_KB = 100_000;

    private FailureProbes() {}

    static void deadPeerBetweenHosts(Rank self) {
        Comm comm = Comm.connect(self);
        self.losePeer();
        Behavior outcome = self.start(() -> comm.finish(comm.recv(1))).outcome();
        self.findings.compare("Failure: a receive from a dead peer on another host", REMOTE_ERROR, outcome);
        String subject = "Leaving: destroying a communicator that has failed";
        if (outcome.equals(REMOTE_ERROR)) {
            self.expect(subject, REMOTE_ERROR, comm::destroy);
        } else {
            self.findings.notProbed(subject, "the communicator did not fail as planned");
        }
    }

    static void deadPeerOnOneHost(Rank self) {
        Comm comm = Comm.connect(self);
        self.losePeer();
        self.expect("Failure: a receive from a dead peer on this host", HANGS, () -> comm.finish(comm.recv(1)));
    }

    static void deadPeerInASplit(Rank self) {
        Comm comm = Comm.connect(self);
        self.losePeer();
        self.expect("Failure: a split with a dead peer", REMOTE_ERROR, () -> comm.split(new ncclComm()));
    }

    static void lostMessage(Rank self) {
        Comm comm = Comm.connect(self);
        if (!self.observes()) {
            Gpu.check(comm.finish(comm.send(COUNT_OF_400_KB)));
        }
        self.losePeer();
        self.expect(
                "Messages: receiving 400 KB from another host, whose process has exited",
                REMOTE_ERROR,
                () -> comm.finish(comm.recv(COUNT_OF_400_KB)));
    }

    static void mismatch(Rank self) {
        Comm comm = Comm.connect(self);
        if (!self.observes()) {
            Gpu.check(comm.allReduce(1));
        }
        self.expect(
                "Failure: an allreduce of 1,000 ints against one of 1", HANGS, () -> comm.finish(comm.allReduce(1000)));
    }
}
