package io.jccl.internal.communicator.mailbox;

import io.jccl.Mailbox;
import io.jccl.internal.host.messages.Chain;
import io.jccl.internal.host.messages.Messenger;
import io.jccl.internal.host.messages.Transfer.Outcome;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

/** A mailbox's unfinished sends and receives, oldest first. The runner's lock guards it, except where a method says otherwise. */
final class UnfinishedWork {
    private static final int DESCRIBED = 8;

    private final Messenger messenger;
    private final Chain<MailboxWork> all = new Chain<>();
    private final AtomicInteger withFutures = new AtomicInteger();

    /** How many departures the work with futures is known to survive. */
    private int departuresSurvived;

    UnfinishedWork(Messenger messenger) {
        this.messenger = messenger;
    }

    void add(MailboxWork work) {
        all.add(work.link);
    }

    boolean isEmpty() {
        return all.size() == 0;
    }

    /** It needs no lock. */
    boolean hasFutures() {
        return withFutures.get() > 0;
    }

    void onFirstFuture(MailboxWork work) {
        withFutures.incrementAndGet();
        if (work.peer == Mailbox.ANY && messenger.isAlone()) {
            // It is spared only until this rank's messages to itself have been read.
            departuresSurvived = 0;
        }
    }

    void onEndWithFutures() {
        withFutures.decrementAndGet();
    }

    /** Ends the receives with futures whose senders have all left. No wait may ever come for them. */
    void desertHopelessFutures() {
        if (departuresSurvived == messenger.departures() || !hasFutures()) {
            return;
        }
        departuresSurvived = messenger.departures();
        for (Chain.Link<MailboxWork> link = all.first(); link != null; ) {
            MailboxWork work = link.item;
            link = link.next();
            if (work.hasFutures() && messenger.isHopeless(work)) {
                messenger.withdraw(work, Outcome.DESERTED);
            }
        }
    }

    /** Makes copies wait for the work that was added since the last call. */
    void enterUses() {
        all.forEachUnseen(MailboxWork::enterUses);
    }

    /** Whether there is a send, or a receive that has matched. */
    boolean hasTransfers() {
        for (Chain.Link<MailboxWork> link = all.first(); link != null; link = link.next()) {
            if (!link.item.isUnmatchedReceive()) {
                return true;
            }
        }
        return false;
    }

    /** The work stays here, so that a later copy of its memory reports the failure. */
    void failAll() {
        for (Chain.Link<MailboxWork> link = all.first(); link != null; link = link.next()) {
            link.item.end(Outcome.FAILED);
        }
    }

    void forgetAll() {
        for (Chain.Link<MailboxWork> link = all.first(); link != null; link = all.first()) {
            link.item.forget();
        }
    }

    /** Empty if there is none. */
    String describe() {
        List<String> oldest = new ArrayList<>();
        for (Chain.Link<MailboxWork> link = all.first();
                link != null && oldest.size() < DESCRIBED;
                link = link.next()) {
            oldest.add(link.item.describe());
        }
        return Messenger.list("has", "unfinished call", all.size(), oldest);
    }
}
