package io.jccl.internal.communicator.request;

import io.jccl.internal.os.Region;
import io.jccl.internal.spi.Kind;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The rules that the calls of a group must keep among themselves. */
public final class Groups {
    private record Access(Region region, boolean writes, int call) {
        long end() {
            return region.address() + region.bytes();
        }
    }

    /** Up to this many calls, comparing every pair is quicker than sorting. */
    private static final int FEW_CALLS = 8;

    private static final Comparator<Access> BY_ADDRESS =
            Comparator.comparingLong(access -> access.region().address());
    private static final Comparator<Request> BY_TURN = Comparator.comparingInt(Groups::turn);

    private Groups() {}

    /**
     * Checks a group, and sorts its calls into the order that back ends expect. The collectives that are made of transfers
     * come before the program's own sends and receives, so that the two never match each other, however each rank mixed them.
     * Sends come before receives, so that they leave before anything waits.
     */
    public static Request[] arrange(String method, Request[] calls) {
        pairSelfTransfers(method, calls);
        if (calls.length <= FEW_CALLS) {
            refuseRacesByPairs(method, calls);
        } else {
            refuseRacesBySweep(method, calls);
        }
        for (int i = 1; i < calls.length; i++) {
            if (turn(calls[i - 1]) > turn(calls[i])) {
                Arrays.sort(calls, BY_TURN);
                break;
            }
        }
        return calls;
    }

    /** Refuses calls among which this rank's sends to itself do not match its receives from itself. */
    public static void pairSelfTransfers(String method, Request[] calls) {
        for (int send = nextToSelf(calls, Kind.SEND, 0), recv = nextToSelf(calls, Kind.RECV, 0);
                send < calls.length || recv < calls.length;
                send = nextToSelf(calls, Kind.SEND, send + 1), recv = nextToSelf(calls, Kind.RECV, recv + 1)) {
            if (Math.max(send, recv) >= calls.length
                    || calls[send].count != calls[recv].count
                    || calls[send].type != calls[recv].type) {
                throw unpaired(method, calls);
            }
        }
    }

    /** For the two sides of a {@code sendRecv}. */
    public static void refuseOverlap(Request send, Request recv) {
        if (send.send.overlaps(recv.recv)) {
            throw new IllegalArgumentException("sendRecv: send overlaps recv; they must be apart");
        }
    }

    private static int turn(Request call) {
        return call.kind == Kind.SEND ? 1 : call.kind == Kind.RECV ? 2 : call.kind.isTransfers() ? 0 : 3;
    }

    private static int nextToSelf(Request[] calls, Kind side, int from) {
        int next = from;
        while (next < calls.length && !isToSelf(calls[next], side)) {
            next++;
        }
        return next;
    }

    private static boolean isToSelf(Request call, Kind side) {
        return call.kind == side && call.root == call.members.rank();
    }

    private static IllegalArgumentException unpaired(String method, Request[] calls) {
        if (calls.length == 1 && method.equals(calls[0].kind.method())) {
            return new IllegalArgumentException(method + ": peer is " + calls[0].root + ", which is this rank; "
                    + "a send to oneself and its recv must be in one group");
        }
        return new IllegalArgumentException(method + ": this rank sends itself " + listToSelf(calls, Kind.SEND)
                + " and receives " + listToSelf(calls, Kind.RECV) + " from itself; they must match in order");
    }

    private static List<String> listToSelf(Request[] calls, Kind side) {
        return Arrays.stream(calls)
                .filter(call -> isToSelf(call, side))
                .map(call -> call.count + " x " + call.type)
                .toList();
    }

    private static void refuseRacesByPairs(String method, Request[] calls) {
        for (int second = 1; second < calls.length; second++) {
            for (int first = 0; first < second; first++) {
                Request one = calls[first];
                Request other = calls[second];
                if (one.recv.overlaps(other.recv) || one.recv.overlaps(other.send) || one.send.overlaps(other.recv)) {
                    throw race(method, calls, first, second);
                }
            }
        }
    }

    /** Sweeps each array, and native memory, in address order, remembering the read and the write that reach furthest. */
    private static void refuseRacesBySweep(String method, Request[] calls) {
        IdentityHashMap<@Nullable Object, List<Access>> bySpace = new IdentityHashMap<>();
        for (int i = 0; i < calls.length; i++) {
            addAccesses(calls[i], i, bySpace);
        }
        for (List<Access> accesses : bySpace.values()) {
            accesses.sort(BY_ADDRESS);
            Access furthest = null;
            Access furthestWrite = null;
            for (Access access : accesses) {
                Access rival = access.writes() ? furthest : furthestWrite;
                if (rival != null && rival.region().overlaps(access.region())) {
                    throw race(
                            method,
                            calls,
                            Math.min(rival.call(), access.call()),
                            Math.max(rival.call(), access.call()));
                }
                furthest = further(furthest, access);
                furthestWrite = access.writes() ? further(furthestWrite, access) : furthestWrite;
            }
        }
    }

    /** Adds a call's accesses, none of which overlap: in place, one buffer lies within the other. */
    private static void addAccesses(Request call, int index, IdentityHashMap<@Nullable Object, List<Access>> bySpace) {
        Region read = call.send;
        Region written = call.recv;
        add(new Access(written, true, index), bySpace);
        if (!read.overlaps(written)) {
            add(new Access(read, false, index), bySpace);
        } else if (read.bytes() > written.bytes()) {
            long before = written.address() - read.address();
            long after = before + written.bytes();
            add(new Access(read.slice(0, before), false, index), bySpace);
            add(new Access(read.slice(after, read.bytes() - after), false, index), bySpace);
        }
    }

    private static void add(Access access, IdentityHashMap<@Nullable Object, List<Access>> bySpace) {
        if (access.region().bytes() > 0) {
            bySpace.computeIfAbsent(access.region().array(), space -> new ArrayList<>())
                    .add(access);
        }
    }

    private static Access further(@Nullable Access one, Access other) {
        return one != null && one.end() > other.end() ? one : other;
    }

    private static IllegalArgumentException race(String method, Request[] calls, int first, int second) {
        return new IllegalArgumentException(method + ": the buffers of call " + (first + 1) + ", "
                + calls[first].signature()
                + ", and call " + (second + 1) + ", " + calls[second].signature() + ", overlap and one is written; "
                + "a group's calls may run at the same time, so they must be apart");
    }
}
