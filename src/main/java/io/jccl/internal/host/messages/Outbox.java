package io.jccl.internal.host.messages;

import io.jccl.internal.host.messages.Transfer.Outcome;
import io.jccl.internal.os.Region;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;

/**
 * What this rank has to write to one other. Envelopes go in the order of their sends. A message goes whole if there is credit
 * for it. Any other is offered, and its payload follows when the receiver accepts it.
 */
final class Outbox {
    /** Messages up to this size may use the last of the credit, so that a flood of large ones does not hold them back. */
    private static final int SMALL_BYTES = 1 << 10;

    private final FrameLink link;
    private final int windowBytes;

    /** The headers of frames without payload. They go first, because the other rank is waiting for them. */
    private final Queue<Long> replies = new ArrayDeque<>();

    // A send passes through these in turn, and one that is not offered skips the middle two.
    private final Queue<Transfer> queued = new ArrayDeque<>();
    private final Map<Long, Transfer> offered = new HashMap<>();
    private final Queue<Transfer> accepted = new ArrayDeque<>();
    private final Queue<Transfer> leaving = new ArrayDeque<>();

    private long offers;
    private long credit;

    /** How many of the link's frames must have left for the goodbye to be among them. */
    private long goodbyeFrame = Long.MAX_VALUE;

    Outbox(FrameLink link, int windowBytes) {
        this.link = link;
        this.windowBytes = windowBytes;
        credit = windowBytes;
    }

    void add(Transfer send) {
        queued.add(send);
    }

    void reply(Frame kind, long number) {
        replies.add(kind.header(number));
    }

    void onAccept(long offer) {
        accepted.add(Objects.requireNonNull(offered.remove(offer)));
    }

    void onCredit(long bytes) {
        credit += bytes;
    }

    /** Writes a frame of each kind that is due and has room, and tells whether anything moved. */
    boolean write(boolean exchanging) {
        boolean moved = !replies.isEmpty() && writeReplies();
        moved |= !queued.isEmpty() && writeQueued(exchanging);
        moved |= !accepted.isEmpty() && writeAccepted(exchanging);
        while (!leaving.isEmpty() && leaving.element().lastFrame <= link.sent()) {
            leaving.remove().end(Outcome.SUCCEEDED);
            moved = true;
        }
        return moved;
    }

    /** Whether a send has not been offered, or written whole. */
    boolean hasQueued() {
        return !queued.isEmpty();
    }

    boolean hasSends() {
        return !(queued.isEmpty() && offered.isEmpty() && accepted.isEmpty() && leaving.isEmpty());
    }

    boolean hasSentGoodbye() {
        return link.sent() >= goodbyeFrame;
    }

    boolean isEmpty() {
        return !hasSends() && replies.isEmpty() && link.sent() == link.written();
    }

    /** Ends every send, because the receiver has left. One that was written whole may well have been received. */
    void dropSends() {
        leaving.forEach(send -> send.end(Outcome.SUCCEEDED));
        leaving.clear();
        for (Collection<Transfer> sends : List.of(queued, offered.values(), accepted)) {
            sends.forEach(send -> send.end(Outcome.DESERTED));
            sends.clear();
        }
    }

    private boolean writeReplies() {
        int before = replies.size();
        while (!replies.isEmpty() && writeAlone(0, replies.element())) {
            if (Frame.kindOf(replies.remove()) == Frame.GOODBYE) {
                goodbyeFrame = link.written();
            }
        }
        return replies.size() < before;
    }

    private boolean writeQueued(boolean exchanging) {
        Transfer send = queued.element();
        long bytes = send.region.bytes();
        if (send.writtenBytes > 0) {
            return writeFragment(queued, Frame.MORE.header(0), exchanging);
        }
        if (hasCreditFor(bytes)) {
            boolean written = writeFragment(queued, Frame.MESSAGE.header(send.type, bytes), exchanging);
            credit -= written ? bytes : 0;
            return written;
        }
        if (!writeAlone(send.wantedTag, Frame.OFFER.header(send.type, bytes))) {
            return false;
        }
        offered.put(offers++, queued.remove());
        return true;
    }

    private boolean writeAccepted(boolean exchanging) {
        return writeFragment(accepted, Frame.DATA.header(0), exchanging);
    }

    private boolean hasCreditFor(long bytes) {
        return bytes <= SMALL_BYTES ? bytes <= credit : bytes <= Math.min(windowBytes / 4, credit - windowBytes / 4);
    }

    private boolean writeAlone(int tag, long header) {
        return link.write(tag, header, Region.NONE, 0, false) != FrameLink.NO_ROOM;
    }

    private boolean writeFragment(Queue<Transfer> sends, long header, boolean exchanging) {
        Transfer send = sends.element();
        send.requireMemory();
        int length = link.write(send.wantedTag, header, send.region, send.writtenBytes, exchanging);
        if (length == FrameLink.NO_ROOM) {
            return false;
        }
        send.writtenBytes += length;
        if (send.writtenBytes == send.region.bytes()) {
            send.lastFrame = link.written();
            leaving.add(sends.remove());
        }
        return true;
    }
}
