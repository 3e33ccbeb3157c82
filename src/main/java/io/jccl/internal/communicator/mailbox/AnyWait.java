package io.jccl.internal.communicator.mailbox;

import io.jccl.Work;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The part of one {@code awaitAny} that concerns mailboxes: their timeouts run while it lasts. */
public final class AnyWait implements AutoCloseable {
    private final Map<MailboxRunner, List<MailboxWork>> byMailbox = new LinkedHashMap<>();
    private final List<MailboxDeadline> deadlines = new ArrayList<>();

    public AnyWait(Work[] works) {
        for (Work work : works) {
            if (work instanceof MailboxWork own) {
                own.runner.refuseInGroupBody("awaitAny");
                byMailbox
                        .computeIfAbsent(own.runner, runner -> new ArrayList<>())
                        .add(own);
            }
        }
        byMailbox.forEach((runner, those) -> deadlines.add(new MailboxDeadline(
                runner.status,
                true,
                () -> those.get(0) + (those.size() == 1 ? "" : " or " + (those.size() - 1) + " more"),
                () -> those.stream()
                        .flatMapToInt(work -> Arrays.stream(runner.awaitedBy(work)))
                        .distinct()
                        .toArray())));
    }

    public static boolean concerns(Work work) {
        return work instanceof MailboxWork;
    }

    /** For work that is done: whether that is only because a rank has left. */
    public static boolean isDeserted(Work work) {
        return work instanceof MailboxWork own && !own.hasResult();
    }

    /** Whether it is a receive whose message is on the way. */
    public static boolean isArriving(Work work) {
        return work instanceof MailboxWork own && own.runner.isArriving(own);
    }

    /** Answers an interrupt, keeps the timeouts running, and tells whether any of the mailboxes is busy. */
    public boolean check() {
        deadlines.forEach(MailboxDeadline::check);
        return byMailbox.keySet().stream().anyMatch(runner -> runner.pacer.sleepNanos() == 0);
    }

    @Override
    public void close() {
        deadlines.forEach(MailboxDeadline::close);
    }
}
