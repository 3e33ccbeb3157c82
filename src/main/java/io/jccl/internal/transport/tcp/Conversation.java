package io.jccl.internal.transport.tcp;

import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.TreeMap;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/** The sends to one rank and the receives from it, as frames: matching, and flow control. It knows nothing of sockets. */
final class Conversation implements FrameReader.Sink {
    /** What an eager message costs beyond its bytes, so that empty ones cannot pile up either. */
    private static final int OVERHEAD_BYTES = 128;

    /** Above this, the round trip of a request costs less than the copy of a message that comes early. */
    private static final int MAX_EAGER_BYTES = 160 << 10;

    /** Each of the sender's communicators has a few sends at a time. */
    private static final int MAX_EARLY_REQUESTS = 1 << 15;

    private static final ByteBuffer NO_PAYLOAD = ByteBuffer.allocate(0);

    /** An eager message or a request, whose receive has not been posted. */
    private record Early(@Nullable ByteBuffer message, int request) {}

    final FrameWriter writer = new FrameWriter();

    private final int windowBytes;
    private final IntPredicate isOpenStream;
    private final Map<Integer, Queue<Transfer>> posted = new HashMap<>();
    private final Map<Integer, Queue<Early>> early = new TreeMap<>();

    /** By number: the sends that wait for a READY, and the receives that wait for their DATA. */
    private final Map<Integer, Transfer> requested = new HashMap<>();

    private final Map<Integer, Transfer> readied = new HashMap<>();
    private int nextRequest;
    private int earlyRequests;

    /** What this side may still send eagerly, what the other side has used of its own, and how much of that is free again. */
    private int credit;

    private int creditUsed;
    private int creditOwed;

    // The message whose payload is coming, and its receive. With both, that was posted after the message had begun.
    private @Nullable Early keeping;
    private @Nullable Transfer filling;
    private int incomingCost;

    /** Takes how much each side may send ahead of the other's receives, and what tells whether a stream's endpoint is open. */
    Conversation(int windowBytes, IntPredicate isOpenStream) {
        this.windowBytes = windowBytes;
        this.isOpenStream = isOpenStream;
        credit = windowBytes;
    }

    void send(Transfer send) {
        int bytes = send.memory().remaining();
        if (bytes <= MAX_EAGER_BYTES && costOf(bytes) <= credit) {
            writer.add(FrameKind.EAGER, send.stream, 0, send);
            credit -= costOf(bytes);
        } else {
            requested.put(++nextRequest, send);
            writer.add(FrameKind.REQUEST, send.stream, nextRequest, null);
        }
    }

    @SuppressWarnings("ReferenceEquality") // Two messages may have the same bytes.
    void recv(Transfer recv) throws ProtocolException {
        Early arrival = takeFirst(early, recv.stream);
        if (arrival == null) {
            posted.computeIfAbsent(recv.stream, stream -> new ArrayDeque<>()).add(recv);
        } else if (arrival == keeping) {
            filling = recv;
        } else {
            match(recv, arrival);
        }
    }

    /** Finishes a receive without a message, unless one has matched it. */
    void cancel(Transfer recv) {
        Queue<Transfer> receives = posted.get(recv.stream);
        if (receives != null && receives.remove(recv)) {
            if (receives.isEmpty()) {
                posted.remove(recv.stream);
            }
            recv.finish();
        }
    }

    /** Whether any send or receive is unfinished, or any frame unwritten. */
    boolean isBusy() {
        return !writer.isEmpty() || !posted.isEmpty() || !requested.isEmpty() || !readied.isEmpty() || filling != null;
    }

    /** Withdraws the transfers of an endpoint that has closed, and drops what it never received. Frames on their way go on. */
    void forget(int port) {
        posted.values().removeIf(receives -> receives.element().port == port);
        requested.values().removeIf(send -> send.port == port);
        early.entrySet().removeIf(entry -> {
            boolean closed = !isOpenStream.test(entry.getKey());
            if (closed) {
                entry.getValue().forEach(this::release);
            }
            return closed;
        });
    }

    @Override
    public @Nullable ByteBuffer begin(FrameKind kind, int stream, int number, int payloadBytes)
            throws ProtocolException {
        if (kind == FrameKind.EAGER || kind == FrameKind.REQUEST) {
            return beginMessage(kind == FrameKind.EAGER, stream, number, payloadBytes);
        }
        switch (kind) {
            case DATA -> {
                filling = readied.remove(number);
                if (filling == null) {
                    throw new ProtocolException("data came that nothing was ready for");
                }
                incomingCost = 0;
                return filling.memoryFor(payloadBytes);
            }
            case READY -> {
                Transfer send = requested.remove(number);
                if (send != null) {
                    writer.add(FrameKind.DATA, send.stream, number, send);
                }
            }
            case CREDIT -> {
                if (number < 0 || number > windowBytes - credit) {
                    throw new ProtocolException("more credit came back than was used");
                }
                credit += number;
            }
            default -> throw new AssertionError(kind);
        }
        return NO_PAYLOAD;
    }

    @Override
    public void end() throws ProtocolException {
        if (filling != null && keeping != null) {
            match(filling, keeping);
        } else if (filling != null) {
            filling.finish();
            giveCredit(incomingCost);
        }
        filling = null;
        keeping = null;
    }

    private @Nullable ByteBuffer beginMessage(boolean eager, int stream, int number, int bytes)
            throws ProtocolException {
        incomingCost = eager ? costOf(bytes) : 0;
        if (incomingCost > windowBytes - creditUsed) {
            throw new ProtocolException("a message of " + bytes + " bytes came without credit");
        }
        if (!eager && earlyRequests == MAX_EARLY_REQUESTS) {
            throw new ProtocolException("too many messages were announced");
        }
        Early arrival;
        boolean unwanted;
        try {
            unwanted = !isOpenStream.test(stream);
            arrival = posted.containsKey(stream) ? null : new Early(eager ? ByteBuffer.allocate(bytes) : null, number);
            if (arrival != null && !unwanted) {
                keep(stream, arrival);
            }
        } catch (OutOfMemoryError e) {
            // No call is waiting for this message, and the program may recover before one does.
            return null;
        }
        creditUsed += incomingCost;
        if (arrival == null) {
            Transfer recv = Objects.requireNonNull(takeFirst(posted, stream));
            if (eager) {
                filling = recv;
                return recv.memoryFor(bytes);
            }
            answer(number, recv);
            return NO_PAYLOAD;
        }
        earlyRequests += eager ? 0 : 1;
        if (unwanted) {
            release(arrival);
        }
        keeping = arrival;
        ByteBuffer message = arrival.message();
        return message != null ? message : NO_PAYLOAD;
    }

    /** If the heap is full it keeps nothing, which an {@code ArrayDeque} or a {@code HashMap} would not ensure: they grow after adding. */
    @SuppressWarnings("JdkObsolete")
    private void keep(int stream, Early arrival) {
        Queue<Early> queue = early.get(stream);
        if (queue != null) {
            queue.add(arrival);
        } else {
            early.put(stream, new LinkedList<>(List.of(arrival)));
        }
    }

    private void answer(int request, Transfer recv) {
        readied.put(request, recv);
        writer.add(FrameKind.READY, recv.stream, request, null);
    }

    private void match(Transfer recv, Early arrival) throws ProtocolException {
        ByteBuffer message = arrival.message();
        if (message != null) {
            recv.memoryFor(message.capacity()).put(message.flip());
            recv.finish();
        } else {
            answer(arrival.request(), recv);
        }
        release(arrival);
    }

    private void release(Early arrival) {
        ByteBuffer message = arrival.message();
        if (message != null) {
            giveCredit(costOf(message.capacity()));
        } else {
            earlyRequests--;
        }
    }

    /** Credit goes back in batches, so that a short message costs one frame. */
    private void giveCredit(int bytes) {
        creditOwed += bytes;
        if (creditOwed >= windowBytes / 4) {
            writer.add(FrameKind.CREDIT, 0, creditOwed, null);
            creditUsed -= creditOwed;
            creditOwed = 0;
        }
    }

    private static int costOf(int bytes) {
        return bytes + OVERHEAD_BYTES;
    }

    /** No queue in these maps is empty. */
    private static <T> @Nullable T takeFirst(Map<Integer, Queue<T>> queues, int stream) {
        Queue<T> queue = queues.get(stream);
        if (queue == null) {
            return null;
        }
        T first = queue.remove();
        if (queue.isEmpty()) {
            queues.remove(stream);
        }
        return first;
    }
}
