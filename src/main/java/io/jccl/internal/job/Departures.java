package io.jccl.internal.job;

import io.jccl.internal.communicator.Request;
import io.jccl.internal.job.control.Notice;
import io.jccl.internal.spi.Kind;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** The goodbyes that a communicator has heard. A goodbye dooms only the calls that its rank never made. */
final class Departures {
    private final int member;
    private final IntFunction<String> names;
    private final Map<Integer, Notice.Left> byMember = new ConcurrentHashMap<>();
    private volatile Notice.@Nullable Left earliest;

    /** Takes this rank's number in the communicator, and how to name a member. */
    Departures(int member, IntFunction<String> names) {
        this.member = member;
        this.names = names;
    }

    synchronized void add(Notice.Left goodbye) {
        byMember.put(goodbye.member(), goodbye);
        Notice.Left before = earliest;
        if (before == null || goodbye.collectives() < before.collectives()) {
            earliest = goodbye;
        }
    }

    boolean areAny() {
        return earliest != null;
    }

    /** Why a call cannot finish, or null if it still can. */
    @Nullable
    String whyNeverFinishes(Request request) {
        Notice.Left goodbye = request.kind.isCollective() ? earliest : byMember.get(request.root);
        if (goodbye == null || request.number <= madeBy(goodbye, request.kind)) {
            return null;
        }
        return names.apply(goodbye.member()) + " " + goodbye.how()
                + (request.kind.isCollective() ? " without making that call" : " without making the matching call");
    }

    private long madeBy(Notice.Left goodbye, Kind kind) {
        if (kind.isCollective()) {
            return goodbye.collectives();
        }
        for (int i = 0; i < goodbye.transfers().size(); i++) {
            Notice.Tally tally = goodbye.transfers().get(i);
            if (tally.member() == member) {
                return kind == Kind.RECV ? tally.sent() : tally.received();
            }
        }
        return 0;
    }
}
