package io.jccl.contract;

import static io.jccl.Mailbox.ANY;
import static io.jccl.contract.MailboxFixture.assertPayload;
import static io.jccl.contract.MailboxFixture.payload;
import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.Communicator;
import io.jccl.DataType;
import io.jccl.DeviceBuffer;
import io.jccl.Envelope;
import io.jccl.Mailbox;
import io.jccl.Receipt;
import io.jccl.ReduceOp;
import io.jccl.Work;
import io.jccl.contract.MatchingModel.Message;
import io.jccl.testing.Rig;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * One rank's part in a random program. Its threads send, probe, post, cancel and poll, while the first also makes collective calls.
 * The rank then receives whatever is left, and replays its receives on a {@link MatchingModel}.
 *
 * <p>The model needs the order of any two calls that could compete. So in some programs the threads share all tags and take
 * turns to send and post. In the others each thread has tags of its own, and nothing keeps the threads apart.
 */
final class RandomMail {
    private static final int TAGS = 3;
    private static final int SHORT_BYTES = 300;
    private static final int STEPS_PER_COLLECTIVE = 16;
    private static final int LOG_ENTRY_BYTES = 3 * Integer.BYTES + Long.BYTES;

    private record Sent(int peer, Message message, Work work) {}

    /** The payload can be read once the receipt is done. */
    private record Posted(int source, int tag, Receipt receipt, Supplier<byte[]> payload) {}

    private final Communicator world;
    private final Mailbox mailbox;
    private final long seed;
    private final int threads;
    private final boolean sharesTags;
    private final int longBytes;

    private final List<Sent> sent = Collections.synchronizedList(new ArrayList<>());
    private final List<Posted> posted = Collections.synchronizedList(new ArrayList<>());

    /** What a probe saw just before a receive with its source and tag was posted. */
    private final Map<Receipt, Envelope> probed = new ConcurrentHashMap<>();

    RandomMail(Communicator world, long seed, int longBytes) {
        this.world = world;
        this.seed = seed;
        this.longBytes = longBytes;
        mailbox = world.mailbox();
        threads = 1 + Math.floorMod(seed, 3);
        sharesTags = threads == 1 || seed % 2 == 0;
    }

    void run(int steps) {
        List<Future<Integer>> others = IntStream.range(1, threads)
                .mapToObj(thread -> Rig.inThread(() -> play(thread, steps)))
                .toList();
        play(0, steps);
        others.forEach(Rig::result);

        List<Message> messages = messagesToThisRank();
        List<Posted> unmatched = receiveTheRest(messages.size());
        Work.awaitAll(sent.stream().map(Sent::work).toList());
        replay(new MatchingModel(messages), unmatched);
        probed.forEach((receipt, seen) -> assertThat(seen)
                .as("seed %d: a probe", seed)
                .isEqualTo(new Envelope(receipt.source(), receipt.tag(), DataType.INT8, receipt.count())));
        world.barrier();
    }

    private int play(int thread, int steps) {
        SplittableRandom random = new SplittableRandom((seed * 1000 + world.rank()) * 10 + thread);
        Object turn = sharesTags ? this : new Object();
        // Some ranks post before the messages come, and others after.
        int sendPercent = random.nextInt(20, 80);
        List<Posted> own = new ArrayList<>();
        for (int step = 0; step < steps; step++) {
            int tag = (sharesTags ? 0 : TAGS * thread) + random.nextInt(TAGS);
            if (random.nextInt(5) == 0 && !own.isEmpty()) {
                disturb(own, random);
            } else {
                synchronized (turn) {
                    if (random.nextInt(100) < (2 * step < steps ? sendPercent : 100 - sendPercent)) {
                        send(tag, random);
                    } else {
                        int source = random.nextInt(3) == 0 ? ANY : random.nextInt(world.size());
                        int wanted = sharesTags && random.nextInt(4) == 0 ? ANY : tag;
                        Envelope seen = random.nextInt(3) == 0 ? mailbox.tryProbe(source, wanted) : null;
                        own.add(post(source, wanted, random.nextBoolean()));
                        if (seen != null) {
                            probed.put(own.get(own.size() - 1).receipt(), seen);
                        }
                    }
                }
            }
            if (thread == 0 && step % STEPS_PER_COLLECTIVE == STEPS_PER_COLLECTIVE - 1) {
                assertThat(world.allReduceLong(step, ReduceOp.SUM)).isEqualTo((long) step * world.size());
            }
        }
        return thread;
    }

    private void send(int tag, SplittableRandom random) {
        int length = random.nextInt(1 + (mostBytes(tag) >> random.nextInt(6)));
        Message message = new Message(world.rank(), tag, length, random.nextLong());
        byte[] bytes = payload(message.seed(), length);
        int peer = random.nextInt(world.size());
        Work work = random.nextBoolean()
                ? mailbox.sendBytes(bytes, peer, tag)
                : mailbox.send(DeviceBuffer.wrap(bytes), peer, tag);
        sent.add(new Sent(peer, message, work));
    }

    private Posted post(int source, int tag, boolean intoBuffer) {
        byte[] target = intoBuffer ? new byte[mostBytes(tag)] : null;
        Receipt receipt =
                intoBuffer ? mailbox.recv(DeviceBuffer.wrap(target), source, tag) : mailbox.recvBytes(source, tag);
        Posted receive = new Posted(
                source, tag, receipt, intoBuffer ? () -> Arrays.copyOf(target, (int) receipt.count()) : receipt::bytes);
        posted.add(receive);
        return receive;
    }

    private int mostBytes(int tag) {
        return tag == ANY || tag % TAGS == 0 ? longBytes : SHORT_BYTES;
    }

    /** A receive that is cancelled must leave no trace, so the model never hears of it. */
    private void disturb(List<Posted> own, SplittableRandom random) {
        Posted recent = own.get(Math.max(0, own.size() - 1 - random.nextInt(4)));
        if (random.nextBoolean()) {
            recent.receipt().tryAwait(Duration.ofNanos(random.nextInt(200_000)));
        } else if (recent.receipt().cancel()) {
            own.remove(recent);
            posted.remove(recent);
        }
    }

    private List<Message> messagesToThisRank() {
        ByteBuffer log = ByteBuffer.allocate(LOG_ENTRY_BYTES * sent.size());
        for (Sent each : sent) {
            Message message = each.message();
            log.putInt(each.peer())
                    .putInt(message.tag())
                    .putInt(message.length())
                    .putLong(message.seed());
        }
        byte[][] logs = world.allGatherBytes(log.array());
        List<Message> messages = new ArrayList<>();
        for (int source = 0; source < logs.length; source++) {
            for (ByteBuffer entries = ByteBuffer.wrap(logs[source]); entries.hasRemaining(); ) {
                int peer = entries.getInt();
                Message message = new Message(source, entries.getInt(), entries.getInt(), entries.getLong());
                if (peer == world.rank()) {
                    messages.add(message);
                }
            }
        }
        return messages;
    }

    /** Posts enough wildcards for every message, and returns the receives that are left over once all have come. */
    private List<Posted> receiveTheRest(int messages) {
        for (int i = 0; i < messages; i++) {
            post(ANY, ANY, false);
        }
        List<Posted> pending = new ArrayList<>(posted);
        for (int i = 0; i < messages; i++) {
            pending.remove(Work.awaitAny(pending.stream().map(Posted::receipt).toList()));
        }
        for (Posted receive : pending) {
            assertThat(receive.receipt().cancel())
                    .as("seed %d: a receive beyond the last message is unmatched", seed)
                    .isTrue();
        }
        return pending;
    }

    private void replay(MatchingModel model, List<Posted> unmatched) {
        for (Posted receive : posted) {
            String name = "seed " + seed + ": receive " + posted.indexOf(receive) + ", from " + receive.source()
                    + " with tag " + receive.tag();
            if (unmatched.contains(receive)) {
                assertThat(model.receive(receive.source(), receive.tag()))
                        .as(name)
                        .isEmpty();
                continue;
            }
            Receipt receipt = receive.receipt();
            // A wildcard may choose among senders, and among one sender's threads if nothing ordered their sends.
            Optional<Message> expected = model.receive(
                    receive.source() == ANY ? receipt.source() : receive.source(),
                    receive.tag() == ANY && !sharesTags ? receipt.tag() : receive.tag());
            assertThat(expected).as(name).isPresent();
            Message message = expected.orElseThrow();
            assertThat(new Message(receipt.source(), receipt.tag(), (int) receipt.count(), message.seed()))
                    .as(name)
                    .isEqualTo(message);
            assertPayload(receive.payload().get(), message.seed(), message.length());
        }
        assertThat(model.unreceived()).as("seed %d", seed).isEmpty();
    }
}
