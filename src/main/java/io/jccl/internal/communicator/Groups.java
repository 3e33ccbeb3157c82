package io.jccl.internal.communicator;

import io.jccl.internal.os.Region;
import io.jccl.internal.spi.Kind;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The rules that the calls of a group must keep among themselves. */
final class Groups {
    private record Access(Region region, boolean writes, int call) {
        long end() {
            return region.address() + region.bytes();
        }
    }

    private Groups() {}

    /**
     * Checks a group, and returns its calls in the order that back ends expect. The collectives that are made of transfers
     * come before the program's own sends and receives, so that the two never match each other, however each rank mixed them.
     */
    static Request[] arrange(List<Request> calls) {
        pairSelfTransfers(calls);
        refuseRaces(calls);
        List<Request> arranged = new ArrayList<>(calls);
        arranged.sort(Comparator.comparingInt(call -> !call.kind.isTransfers() ? 2 : call.kind.isCollective() ? 0 : 1));
        return arranged.toArray(new Request[0]);
    }

    static void refuseLoneSelfTransfer(Request call) {
        if (isSelfTransfer(call)) {
            throw new IllegalArgumentException(call.kind.method() + ": peer is " + call.root + ", which is this rank; "
                    + "a send to oneself and its recv must be in one group");
        }
    }

    private static boolean isSelfTransfer(Request call) {
        return !call.kind.isCollective() && call.root == call.members.rank();
    }

    private static void pairSelfTransfers(List<Request> calls) {
        List<String> sends = new ArrayList<>();
        List<String> recvs = new ArrayList<>();
        for (Request call : calls) {
            if (isSelfTransfer(call)) {
                (call.kind == Kind.SEND ? sends : recvs).add(call.count + " x " + call.type);
            }
        }
        if (!sends.equals(recvs)) {
            throw new IllegalArgumentException("group: this rank sends itself " + sends + " and receives " + recvs
                    + " from itself; they must match in order");
        }
    }

    /** Sweeps each array, and native memory, in address order, remembering the read and the write that reach furthest. */
    private static void refuseRaces(List<Request> calls) {
        IdentityHashMap<@Nullable Object, List<Access>> bySpace = new IdentityHashMap<>();
        for (int i = 0; i < calls.size(); i++) {
            for (Access access : accesses(calls.get(i), i)) {
                bySpace.computeIfAbsent(access.region().array(), space -> new ArrayList<>())
                        .add(access);
            }
        }
        for (List<Access> accesses : bySpace.values()) {
            accesses.sort(Comparator.comparingLong(access -> access.region().address()));
            Access furthest = null;
            Access furthestWrite = null;
            for (Access access : accesses) {
                Access rival = access.writes() ? furthest : furthestWrite;
                if (rival != null && rival.region().overlaps(access.region())) {
                    throw race(calls, Math.min(rival.call(), access.call()), Math.max(rival.call(), access.call()));
                }
                furthest = further(furthest, access);
                furthestWrite = access.writes() ? further(furthestWrite, access) : furthestWrite;
            }
        }
    }

    /** A call's accesses, none of which overlap: in place, one buffer lies within the other. */
    private static List<Access> accesses(Request call, int index) {
        Region read = call.send;
        Region written = call.recv;
        List<Access> accesses = new ArrayList<>(List.of(new Access(written, true, index)));
        if (!read.overlaps(written)) {
            accesses.add(new Access(read, false, index));
        } else if (read.bytes() > written.bytes()) {
            long before = written.address() - read.address();
            long after = before + written.bytes();
            accesses.add(new Access(read.slice(0, before), false, index));
            accesses.add(new Access(read.slice(after, read.bytes() - after), false, index));
        }
        accesses.removeIf(access -> access.region().bytes() == 0);
        return accesses;
    }

    private static Access further(@Nullable Access one, Access other) {
        return one != null && one.end() > other.end() ? one : other;
    }

    private static IllegalArgumentException race(List<Request> calls, int first, int second) {
        return new IllegalArgumentException("group: the buffers of call " + (first + 1) + ", "
                + calls.get(first).signature()
                + ", and call " + (second + 1) + ", " + calls.get(second).signature() + ", overlap and one is written; "
                + "a group's calls may run at the same time, so they must be apart");
    }
}
