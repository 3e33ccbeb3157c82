package io.jccl.internal.host.messages;

import io.jccl.JcclException;
import io.jccl.internal.host.messages.Transfer.Outcome;
import java.util.ArrayDeque;
import java.util.Objects;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/** This mailbox's dealings with one rank: it reads that rank's frames, answers them, and says goodbye. */
final class Peer {
    /** The mailbox, as a peer sees it. */
    interface Listener {
        /** Must give a target to a message that is not an offer. */
        void onEnvelope(Arrival message);

        void onGoodbye(int rank);
    }

    final int rank;
    final Outbox outbox;

    private final FrameLink link;
    private final int windowBytes;
    private final Listener listener;

    /** The offers whose payloads are coming, in that order. */
    private final Queue<Arrival> accepted = new ArrayDeque<>();

    /** The message whose fragments are coming unasked. */
    private @Nullable Arrival unasked;

    private long offers;

    /** The offers that the other rank has not finished with, and waits for. */
    private long openOffers;

    /** The receives that have matched its messages, and wait for their payloads. */
    private int openReceives;

    private long creditOwed;
    private boolean closing;
    private boolean saidGoodbye;
    private boolean hasLeft;

    /** Takes how many bytes each side may send before the other has asked for them. */
    Peer(int rank, FrameLink link, int windowBytes, Listener listener) {
        this.rank = rank;
        this.link = link;
        this.windowBytes = windowBytes;
        this.listener = listener;
        outbox = new Outbox(link, windowBytes);
    }

    /** Writes as much of a send as there is room for. */
    void send(Transfer send, boolean exchanging) {
        if (hasLeft) {
            send.end(Outcome.DESERTED);
            return;
        }
        outbox.add(send);
        boolean moved;
        do {
            moved = write(exchanging);
        } while (moved && outbox.hasQueued());
    }

    /**
     * Reads one frame and writes a few, and tells whether anything moved. Reading on would take messages whose receives the
     * program is just about to post, and copy them twice.
     */
    boolean advance(boolean exchanging) {
        if ((hasLeft || closing) && isFinished()) {
            return false;
        }
        boolean moved = read();
        if (closing && !saidGoodbye && openReceives == 0 && !outbox.hasQueued()) {
            outbox.reply(Frame.GOODBYE, 0);
            saidGoodbye = true;
        }
        return write(exchanging) || moved;
    }

    /** Asks for an offer's payload. The message must have its target. */
    void accept(Arrival offer) {
        accepted.add(offer);
        outbox.reply(Frame.ACCEPT, offer.offer);
    }

    /** Ends the receive once the message's payload has come. */
    void deliver(Arrival message, Transfer receive) {
        if (!message.isOffer()) {
            giveCredit(message.bytes);
        }
        if (message.isComplete()) {
            receive.end(Outcome.SUCCEEDED);
        } else {
            message.receive = receive;
            openReceives++;
        }
    }

    /** The goodbye follows this rank's last envelope, and the last payload that it needs. */
    void close() {
        closing = true;
    }

    boolean hasLeft() {
        return hasLeft;
    }

    /** Whether no envelope is on its way from this rank to itself, which this peer must be. */
    boolean isQuiet() {
        return !outbox.hasQueued() && !link.hasFrame();
    }

    /** Whether neither side needs anything more from the other. */
    boolean isFinished() {
        try {
            // Once both have said goodbye, the fragments that are still on their way will never be read.
            return hasLeft
                    ? (openOffers == 0 && openReceives == 0) || outbox.hasSentGoodbye()
                    : saidGoodbye && outbox.isEmpty();
        } catch (JcclException broken) {
            // Advancing reports it, unless a goodbye explains it.
            return false;
        }
    }

    /** A link may break just after the other rank's goodbye, so what has come is read first. */
    private boolean write(boolean exchanging) {
        try {
            boolean moved = outbox.write(exchanging);
            if (saidGoodbye) {
                // Nothing else would throw if the goodbye could not be sent.
                link.sent();
            }
            return moved;
        } catch (JcclException e) {
            if (isFinished() || read()) {
                return true;
            }
            throw e;
        }
    }

    private boolean read() {
        try {
            if (!link.hasFrame()) {
                return false;
            }
        } catch (JcclException e) {
            if (isFinished()) {
                return false;
            }
            throw e;
        }
        long header = link.header();
        switch (Frame.kindOf(header)) {
            case MESSAGE -> {
                unasked = announce(header, Arrival.ON_CREDIT);
                readUnasked();
            }
            case MORE -> readUnasked();
            case OFFER -> {
                openOffers++;
                announce(header, offers++);
            }
            case DATA -> {
                if (readFragment(accepted.element())) {
                    accepted.remove();
                    openOffers--;
                }
            }
            case ACCEPT -> outbox.onAccept(Frame.numberOf(header));
            case CREDIT -> outbox.onCredit(Frame.numberOf(header));
            case GOODBYE -> {
                hasLeft = true;
                outbox.dropSends();
                listener.onGoodbye(rank);
            }
        }
        link.finishFrame();
        return true;
    }

    private Arrival announce(long header, long offer) {
        Arrival message = new Arrival(rank, link.tag(), Frame.typeOf(header), Frame.numberOf(header), offer);
        listener.onEnvelope(message);
        return message;
    }

    private void readUnasked() {
        if (readFragment(Objects.requireNonNull(unasked))) {
            unasked = null;
        }
    }

    /** Tells whether that was the last. */
    private boolean readFragment(Arrival message) {
        Transfer receive = message.receive;
        if (receive != null) {
            receive.requireMemory();
        }
        message.arrivedBytes += link.copyTo(message.target, message.arrivedBytes);
        if (message.isComplete() && receive != null) {
            message.receive = null;
            openReceives--;
            receive.end(Outcome.SUCCEEDED);
        }
        return message.isComplete();
    }

    /** Credit goes back in batches, so that a short message costs one frame. */
    private void giveCredit(long bytes) {
        creditOwed += bytes;
        if (creditOwed >= windowBytes / 4 && !hasLeft) {
            outbox.reply(Frame.CREDIT, creditOwed);
            creditOwed = 0;
        }
    }
}
