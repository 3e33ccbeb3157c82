package io.jccl.kit.probe;

import static io.jccl.kit.probe.Behavior.DOES_NOT_WAIT;
import static io.jccl.kit.probe.Behavior.HANGS;
import static io.jccl.kit.probe.Behavior.SUCCEEDS;
import static io.jccl.kit.probe.Behavior.WAITS;

import java.util.Arrays;
import java.util.function.IntSupplier;

/** The rules on a communicator's work queue. */
final class WorkQueueProbes {
    private static final int FIRST_VERSION_WITH_SMALL_QUEUE = 22200;
    private static final int FIRST_VERSION_WHOSE_GROUPS_MUST_FIT = 22700;

    private WorkQueueProbes() {}

    static void workQueue(Rank self) {
        Comm comm = Comm.connect(self);
        expectGroups(self, comm, 40, DOES_NOT_WAIT);
        expectGroups(self, comm, 130, Comm.version() >= FIRST_VERSION_WITH_SMALL_QUEUE ? WAITS : DOES_NOT_WAIT);
        IntSupplier huge = () -> queue(comm, 1, 13_000);
        if (!self.observes()) {
            self.start(huge);
        }
        self.expect(
                "Work queue: one group of 13,000 allreduces, with a peer that makes it too",
                Comm.version() >= FIRST_VERSION_WHOSE_GROUPS_MUST_FIT ? HANGS : SUCCEEDS,
                huge);
    }

    private static void expectGroups(Rank self, Comm comm, int groups, Behavior emulated) {
        IntSupplier calls = () -> queue(comm, groups, 100);
        self.expectWithLatePeer(
                "Work queue: queueing " + groups + " groups of 100 allreduces, with a late peer",
                emulated,
                calls,
                calls);
        Gpu.check(comm.finish(0));
    }

    private static int queue(Comm comm, int groups, int callsEach) {
        IntSupplier[] calls = new IntSupplier[callsEach];
        Arrays.fill(calls, (IntSupplier) () -> comm.allReduce(1));
        int status = 0;
        for (int group = 0; group < groups && status == 0; group++) {
            status = Comm.group(calls);
        }
        return status;
    }
}
