package io.jccl.internal.transport.tcp;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Two conversations, joined by fake wires. Each stream is a port of its own. {@code -Djccl.test.seed} picks other runs. */
class ConversationTest {
    private static final long SEED = Long.getLong("jccl.test.seed", 1);
    private static final int STREAMS = 3;
    private static final int WINDOW_BYTES = 8192;

    private final Random random = new Random(SEED);
    private Side left = new Side();
    private Side right = new Side();

    /** The model is a list of sends and one of receives for each stream, which match by their places. */
    @Test
    void randomRunsKeepEachStreamsOrderAndTheWindow() throws IOException {
        for (int round = 0; round < 150; round++) {
            left = new Side();
            right = new Side();
            for (int step = 0; step < 150; step++) {
                Side side = random.nextBoolean() ? left : right;
                Side other = side.equals(left) ? right : left;
                // Stream 0 is seldom received, so that it uses the credit up.
                int stream = random.nextInt(STREAMS);
                switch (random.nextInt(5)) {
                    case 0 -> side.send(stream, FakeWire.length(random, 14));
                    case 1 -> side.recv(round % 2 == 0 ? Math.max(1, stream) : stream, 1 << 14);
                    case 2 -> side.conversation.writer.write(side.out);
                    case 3 -> side.reader.read(other.out);
                    default -> side.heapIsFull = random.nextInt(4) == 0;
                }
                assertThat(unaskedBytes(side, other)).as("round %d", round).isLessThanOrEqualTo(WINDOW_BYTES);
            }
            settle();
            assertDelivered(left, right);
            assertDelivered(right, left);
        }
    }

    @Test
    void aSlowReceiverSlowsItsSenderAndHoldsUpNoOtherStream() throws IOException {
        for (int i = 0; i < 100; i++) {
            left.send(0, 1000);
        }
        left.send(1, 1000);
        Transfer other = right.recv(1, 1000);
        settle();
        assertThat(other.isDone()).isTrue();
        assertThat(left.sends.get(0)).filteredOn(Transfer::isDone).hasSizeBetween(4, WINDOW_BYTES / 1000);

        for (int i = 0; i < 100; i++) {
            right.recv(0, 1000);
        }
        settle();
        assertDelivered(left, right);
        assertThat(left.conversation.isBusy() || right.conversation.isBusy()).isFalse();
    }

    @Test
    void emptyMessagesUseCreditToo() throws IOException {
        for (int i = 0; i < 1000; i++) {
            left.send(0, 0);
        }
        settle();
        assertThat(left.sends.get(0)).filteredOn(Transfer::isDone).hasSizeBetween(1, 100);
    }

    @Test
    void creditComesBackWhetherAMessageIsEarlyOrLate() throws IOException {
        for (int i = 0; i < 100; i++) {
            assertSentAtOnce(0);
            right.recv(0, 1000);
            right.recv(1, 1000);
            assertSentAtOnce(1);
        }
        assertDelivered(left, right);
    }

    @Test
    void aClosedEndpointGivesItsCreditBackAndTakesNothingMore() throws IOException {
        for (int i = 0; i < 7; i++) {
            assertSentAtOnce(0);
        }
        Transfer withdrawn = right.recv(1, 1000);
        right.close(0);
        right.close(1);
        settle();
        assertThat(right.conversation.isBusy()).isFalse();
        for (int i = 0; i < 100; i++) {
            assertSentAtOnce(1);
        }
        assertThat(withdrawn.isDone()).isFalse();
    }

    @Test
    void theMemoryOfAWithdrawnSendIsNeverRead() throws IOException {
        Transfer send = left.send(0, 2 * WINDOW_BYTES);
        settle();
        left.close(0);
        Transfer recv = right.recv(0, 2 * WINDOW_BYTES);
        settle();
        assertThat(send.memory().position()).isZero();
        assertThat(recv.isDone()).isFalse();
        assertThat(left.conversation.isBusy()).isFalse();
    }

    @Test
    void aMessageNeverOverrunsItsReceive() {
        left.send(0, 11);
        right.recv(0, 10);
        assertThatThrownBy(this::settle).hasMessage("a message of 11 bytes came for a receive of 10");
    }

    @Test
    void announcementsCannotPileUp() {
        assertThatThrownBy(() -> {
                    for (int i = 0; i < 100_000; i++) {
                        right.conversation.begin(FrameKind.REQUEST, 0, i, 0);
                        right.conversation.end();
                    }
                })
                .hasMessage("too many messages were announced");
    }

    private void assertSentAtOnce(int stream) throws IOException {
        Transfer send = left.send(stream, 1000);
        settle();
        assertThat(send.isDone()).isTrue();
    }

    private void settle() throws IOException {
        left.heapIsFull = false;
        right.heapIsFull = false;
        do {
            left.conversation.writer.write(left.out);
            right.conversation.writer.write(right.out);
            left.reader.read(right.out);
            right.reader.read(left.out);
        } while (!left.isQuiet() || !right.isQuiet());
    }

    private static long unaskedBytes(Side sender, Side receiver) {
        long bytes = 0;
        for (int stream = 0; stream < STREAMS; stream++) {
            bytes += sender.sends.get(stream).stream()
                    .skip(receiver.receives.get(stream).size())
                    .filter(Transfer::isDone)
                    .mapToLong(send -> send.memory().capacity())
                    .sum();
        }
        return bytes;
    }

    private static void assertDelivered(Side sender, Side receiver) {
        for (int stream = 0; stream < STREAMS; stream++) {
            List<Transfer> sends = sender.sends.get(stream);
            List<Transfer> receives = receiver.receives.get(stream);
            for (int i = 0; i < receives.size(); i++) {
                assertThat(receives.get(i).isDone()).isEqualTo(i < sends.size());
                if (i < sends.size()) {
                    assertThat(sends.get(i).isDone()).isTrue();
                    assertThat(receives.get(i).memory().duplicate().flip())
                            .isEqualTo(sends.get(i).memory().duplicate().clear());
                }
            }
        }
    }

    private static List<List<Transfer>> listForEachStream() {
        return Stream.<List<Transfer>>generate(ArrayList::new).limit(STREAMS).toList();
    }

    private final class Side {
        final Conversation conversation = new Conversation(WINDOW_BYTES, this::isOpen);
        final FrameReader reader = new FrameReader(conversation);
        final FakeWire out = new FakeWire(random, 64 << random.nextInt(10));
        final List<List<Transfer>> sends = listForEachStream();
        final List<List<Transfer>> receives = listForEachStream();
        boolean heapIsFull;
        private final Set<Integer> closed = new HashSet<>();

        Transfer send(int stream, int bytes) {
            Transfer send = new Transfer(stream, stream, ByteBuffer.wrap(FakeWire.bytes(random, bytes)));
            sends.get(stream).add(send);
            conversation.send(send);
            return send;
        }

        Transfer recv(int stream, int bytes) {
            Transfer recv = new Transfer(stream, stream, ByteBuffer.allocate(bytes));
            receives.get(stream).add(recv);
            try {
                conversation.recv(recv);
            } catch (ProtocolException e) {
                throw new AssertionError(e);
            }
            return recv;
        }

        void close(int stream) {
            closed.add(stream);
            conversation.forget(stream);
        }

        boolean isQuiet() {
            return conversation.writer.isEmpty() && out.isEmpty();
        }

        /** The transport's own answer allocates. */
        private boolean isOpen(int stream) {
            if (heapIsFull) {
                throw new OutOfMemoryError("planted");
            }
            return !closed.contains(stream);
        }
    }
}
