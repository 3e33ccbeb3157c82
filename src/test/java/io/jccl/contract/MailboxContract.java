package io.jccl.contract;

import static io.jccl.Mailbox.ANY;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jccl.Communicator;
import io.jccl.DataType;
import io.jccl.DeviceBuffer;
import io.jccl.Mailbox;
import io.jccl.Receipt;
import io.jccl.ReduceOp;
import io.jccl.Work;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** What the mailbox carries, and which receive gets which message. */
final class MailboxContract extends MailboxFixture {
    @Test
    void everyTypeGoesBetweenEveryKindOfHostMemory() {
        List<Storage> storages = hostStorages();
        int round = 0;
        for (DataType type : DataType.values()) {
            for (int kind = 0; kind < storages.size(); kind++, round++) {
                Storage to = storages.get((kind + round / storages.size()) % storages.size());
                passOn(storages.get(kind), to, type, round % 3 == 0 ? 10_001 : 5, round % 2 == 0, round % 4);
            }
        }
    }

    @Test
    void lengthsAroundEveryPowerOfTwoArriveWhole() {
        boolean thorough = RankMain.has(THOROUGH);
        List<Integer> lengths = new ArrayList<>();
        IntStream.rangeClosed(0, 130)
                .filter(length -> thorough || length % 8 < 2)
                .forEach(lengths::add);
        for (int power = 256; power <= MIB; power *= 2) {
            lengths.addAll(thorough ? List.of(power - 1, power, power + 1) : List.of(power + 1));
        }
        List<Storage> storages = hostStorages();
        for (int i = 0; i < lengths.size(); i++) {
            Storage from = storages.get(thorough && i % 2 == 0 ? 0 : i % storages.size());
            passOn(from, storages.get(i / 2 % storages.size()), DataType.INT8, lengths.get(i), i % 3 == 0, 0);
        }
    }

    @Test
    void bytesOfAnyLengthArriveInAnArrayOfThatLength() {
        for (int length : new int[] {0, 1, 1000, LONG}) {
            Work sent = mailbox.sendBytes(payload(rank, length), next, Integer.MAX_VALUE);
            Receipt receipt = mailbox.recvBytes(previous, Integer.MAX_VALUE);
            assertReceives(receipt, previous, Integer.MAX_VALUE, length);
            assertPayload(receipt.bytes(), previous, length);
            assertThat(receipt.bytes()).isSameAs(receipt.bytes());
            sent.await();
        }
    }

    @Test
    void bytesMatchBuffersOfInt8() {
        byte[] roomy = {9, 9, 9};
        Receipt intoBuffer = mailbox.recv(DeviceBuffer.wrap(roomy), previous, 0);
        Receipt intoBytes = mailbox.recvBytes(previous, 0);
        Work.awaitAll(
                mailbox.sendBytes(new byte[] {1, 2}, next, 0),
                mailbox.send(DeviceBuffer.wrap(new byte[] {3}), next, 0),
                intoBuffer,
                intoBytes);
        assertThat(roomy).containsExactly(1, 2, 9);
        assertThat(intoBytes.bytes()).containsExactly(3);
    }

    @Test
    void aBufferMayBeReusedOnceItsSendIsDone() {
        for (int count : new int[] {1, 3000, 300_000}) {
            try (DeviceBuffer out =
                    hostStorages().get(0).make(world, DataType.INT32, count).buffer()) {
                List<DeviceBuffer> ins = List.of(holding(new int[count]), holding(new int[count]));
                List<Receipt> receipts =
                        ins.stream().map(in -> mailbox.recv(in, previous, 0)).toList();
                for (int value = 1; value <= 2; value++) {
                    fill(out, value);
                    mailbox.send(out, next, 0).await();
                }
                fill(out, -1);
                Work.awaitAll(receipts);
                assertFilled(ins.get(0), 1);
                assertFilled(ins.get(1), 2);
            }
        }
    }

    @Test
    void aReceivePicksBySourceAndTagWhateverCameFirst() {
        List<Work> sends = new ArrayList<>();
        for (int peer = 0; peer < size; peer++) {
            for (int tag = 0; tag < 3; tag++) {
                sends.add(mailbox.send(holding(rank, peer, tag), peer, tag));
            }
        }
        for (int tag = 2; tag >= 0; tag--) {
            for (int source = last; source >= 0; source--) {
                int[] values = new int[3];
                assertReceives(mailbox.recv(holding(values), source, tag), source, tag, 3);
                assertThat(values).containsExactly(source, rank, tag);
            }
        }
        Work.awaitAll(sends);
    }

    @Test
    void wildcardsTellWhoSentWhat() {
        List<Work> sends = new ArrayList<>();
        for (int peer = 0; peer < size; peer++) {
            for (int tag : new int[] {100 + rank, 7, 200 + rank}) {
                sends.add(mailbox.sendBytes(new byte[rank], peer, tag));
            }
        }
        List<Integer> sources = new ArrayList<>();
        for (int i = 0; i < size; i++) {
            Receipt anySource = mailbox.recvBytes(ANY, 7);
            anySource.await();
            int source = anySource.source();
            assertReceives(anySource, source, 7, source);
            assertReceives(mailbox.recvBytes(source, ANY), source, 100 + source, source);
            sources.add(source);
        }
        for (int i = 0; i < size; i++) {
            Receipt any = mailbox.recvBytes(ANY, ANY);
            any.await();
            assertReceives(any, any.source(), 200 + any.source(), any.source());
            assertThat(sources.remove(Integer.valueOf(any.source()))).isTrue();
        }
        Work.awaitAll(sends);
    }

    @Test
    void aMessageGoesToTheEarliestReceiveThatItMatches() {
        int[][] patterns = {{ANY, ANY}, {previous, 5}, {ANY, 5}, {previous, ANY}};
        for (int first = 0; first < patterns.length; first++) {
            Receipt other = mailbox.recvBytes(previous, 6);
            List<Receipt> receipts = new ArrayList<>();
            for (int i = 0; i < patterns.length; i++) {
                int[] pattern = nth(patterns, first + i);
                receipts.add(mailbox.recvBytes(pattern[0], pattern[1]));
            }
            world.barrier();
            for (int i = 0; i < receipts.size(); i++) {
                mailbox.sendBytes(new byte[i], next, 5).await();
            }
            for (int i = 0; i < receipts.size(); i++) {
                assertReceives(receipts.get(i), previous, 5, i);
            }
            assertThat(other.cancel()).isTrue();
        }
    }

    @Test
    void shortMessagesNeverOvertakeLongOnes() {
        int[] lengths = {LONG, 1, 200_000, 0, 40_000, 100, 5000};
        for (boolean postedFirst : new boolean[] {true, false}) {
            List<Receipt> receipts = new ArrayList<>();
            Runnable post = () -> IntStream.range(0, lengths.length)
                    .forEach(i -> receipts.add(mailbox.recvBytes(i % 2 == 0 ? ANY : previous, i % 3 == 0 ? ANY : 4)));
            if (postedFirst) {
                post.run();
            }
            world.barrier();
            List<Work> sends = IntStream.of(lengths)
                    .mapToObj(length -> mailbox.sendBytes(payload(length, length), next, 4))
                    .toList();
            if (!postedFirst) {
                awaitEarlierMessages();
                post.run();
            }
            for (int i = 0; i < lengths.length; i++) {
                assertReceives(receipts.get(i), previous, 4, lengths[i]);
                assertPayload(receipts.get(i).bytes(), lengths[i], lengths[i]);
            }
            Work.awaitAll(sends);
        }
    }

    @Test
    void aRankMaySendToItselfInEitherOrder() {
        for (int length : new int[] {0, 10, LONG}) {
            Receipt early = mailbox.recvBytes(rank, 1);
            mailbox.sendBytes(payload(1, length), rank, 1).await();
            Work sent = mailbox.sendBytes(payload(2, length), rank, 2);
            Receipt late = mailbox.recvBytes(ANY, ANY);
            assertReceives(early, rank, 1, length);
            assertReceives(late, rank, 2, length);
            sent.await();
            assertPayload(early.bytes(), 1, length);
            assertPayload(late.bytes(), 2, length);
        }
    }

    @Test
    void aCancelledReceiveIsDoneAndLeavesItsMessageToTheNext() {
        int[] untouched = {-1};
        Receipt cancelled = mailbox.recv(holding(untouched), previous, 3);
        int[] value = {-1};
        Receipt kept = mailbox.recv(holding(value), ANY, 3);
        assertThat(cancelled.cancel()).isTrue();
        assertThat(cancelled.cancel()).isFalse();
        assertThat(cancelled.isDone()).isTrue();
        for (Runnable use : List.<Runnable>of(
                cancelled::await,
                () -> cancelled.tryAwait(Duration.ZERO),
                () -> Work.awaitAny(cancelled),
                () -> Work.awaitAll(cancelled),
                cancelled::source,
                cancelled::tag,
                cancelled::count)) {
            assertThatThrownBy(use::run).isInstanceOf(CancellationException.class);
        }
        world.barrier();
        mailbox.send(holding(rank), next, 3).await();
        kept.await();
        assertThat(kept.cancel()).isFalse();
        assertReceives(kept, previous, 3, 1);
        assertThat(value).containsExactly(previous);
        assertThat(untouched).containsExactly(-1);
    }

    @Test
    void aReceiveThatHasMatchedCannotBeCancelledWhileItsDataIsOnTheWay() {
        Work sent = mailbox.sendBytes(payload(rank, LONG), next, 0);
        awaitEarlierMessages();
        Receipt receipt = mailbox.recvBytes(previous, 0);
        assertThat(receipt.cancel()).isFalse();
        Work.awaitAll(receipt, sent);
        assertPayload(receipt.bytes(), previous, LONG);
    }

    @Test
    void itsMessagesNeverMatchThoseOfTheCommunicator() {
        int[] mail = {-1};
        int[] plain = {-1};
        Receipt receipt = mailbox.recv(holding(mail), ANY, ANY);
        world.sendRecv(holding(1), next, holding(plain), previous);
        assertThat(receipt.isDone()).isFalse();
        world.barrier();
        Work.awaitAll(mailbox.send(holding(2), next, 0), receipt);
        assertThat(List.of(plain[0], mail[0])).containsExactly(1, 2);

        Work unreceived = mailbox.send(holding(3), next, 0);
        world.sendRecv(holding(4), next, holding(plain), previous);
        Work.awaitAll(mailbox.recv(holding(mail), previous, 0), unreceived);
        assertThat(List.of(plain[0], mail[0])).containsExactly(4, 3);
    }

    /** Only one rank asks again, so a second collective call would hang. */
    @Test
    void laterCallsGiveTheSameMailboxWithoutTheOtherRanks() {
        if (rank == 0) {
            assertThat(world.mailbox()).isSameAs(mailbox);
        }
    }

    @Test
    void aSplitHasItsOwnMailboxAndNumbers() {
        Receipt onTheWorld = mailbox.recvBytes(ANY, ANY);
        try (Communicator reversed = world.split(0, -rank);
                Communicator half = world.split(rank % 2, rank)) {
            List<Communicator> teams = List.of(reversed, half);
            List<Work> sends = new ArrayList<>();
            for (Communicator team : teams) {
                byte[] note = {(byte) teams.indexOf(team), (byte) team.rank()};
                sends.add(team.mailbox().sendBytes(note, (team.rank() + 1) % team.size(), 0));
            }
            for (Communicator team : List.of(half, reversed)) {
                int source = (team.rank() + team.size() - 1) % team.size();
                Receipt receipt = team.mailbox().recvBytes(ANY, ANY);
                assertReceives(receipt, source, 0, 2);
                assertThat(receipt.bytes()).containsExactly(teams.indexOf(team), source);
            }
            Work.awaitAll(sends);
        }
        assertThat(onTheWorld.cancel()).isTrue();
    }

    /** Each leaves messages unreceived, which its successor must not see. */
    @Test
    void mailboxesThatAreOpenedAndClosedInARowShareNothing() {
        for (int round = 0; round < (RankMain.has(THOROUGH) ? 20 : 3); round++) {
            try (Communicator team = world.split(0, rank)) {
                Mailbox own = team.mailbox();
                Work sent = own.sendBytes(new byte[round], next, round);
                own.sendBytes(new byte[1], next, 1000);
                own.sendBytes(new byte[300_000], next, 1001);
                assertReceives(own.recvBytes(previous, ANY), previous, round, round);
                sent.await();
            }
        }
        assertThat(world.allReduceLong(1, ReduceOp.SUM)).isEqualTo(size);
    }

    /** Returns once all that the previous rank has sent so far is waiting here. */
    private void awaitEarlierMessages() {
        Work.awaitAll(mailbox.sendBytes(new byte[0], next, 999), mailbox.recvBytes(previous, 999));
    }

    /** Sends round the ring, into a buffer that has some elements to spare. */
    private void passOn(Storage from, Storage to, DataType type, int count, boolean postedFirst, int spare) {
        try (Fenced out = new Fenced(world, from, type, count, 1);
                Fenced in = new Fenced(world, to, type, count + spare, 3)) {
            out.setImage(0, payload(rank + count, count * type.bytes()));
            out.loadImage();
            in.loadImage();
            Receipt receipt = postedFirst ? mailbox.recv(in.slice(0, count + spare), previous, count) : null;
            Work sent = mailbox.send(out.slice(0, count), next, count);
            if (receipt == null) {
                awaitEarlierMessages();
                receipt = mailbox.recv(in.slice(0, count + spare), previous, count);
            }
            assertReceives(receipt, previous, count, count);
            sent.await();
            String name = count + " x " + type + " from " + from + " to " + to;
            in.setImage(0, payload(previous + count, count * type.bytes()));
            in.assertImage(name + ": recv", 0);
            out.assertImage(name + ": send", 0);
        }
    }
}
