package io.jccl.contract;

import static io.jccl.Mailbox.ANY;
import static io.jccl.testing.Conditions.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.jccl.Communicator;
import io.jccl.DataType;
import io.jccl.DeviceBuffer;
import io.jccl.Receipt;
import io.jccl.ReduceOp;
import io.jccl.Work;
import io.jccl.testing.Rig;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The mailbox's work advances apart from everything else, and there are many ways to wait for it. */
final class MailboxProgressContract extends MailboxFixture {
    @Test
    void aReceiveThatIsPostedEarlyHoldsUpNoCall() {
        Receipt early = mailbox.recvBytes(previous, 0);
        assertUsable();
        world.async().barrier().await();
        world.async().group(group -> group.barrier()).await();
        world.split(0, rank).close();
        assertThat(early.isDone()).isFalse();
        assertThat(early.tryAwait(Duration.ofMillis(1))).isFalse();
        world.barrier();
        mailbox.sendBytes(new byte[1], next, 0).await();
        assertReceives(early, previous, 0, 1);
    }

    @Test
    void aLongMessageArrivesWhileItsSenderSitsInABarrier() {
        Work sent = rank == 0 ? null : mailbox.sendBytes(payload(rank, LONG), 0, 0);
        for (int source = 1; rank == 0 && source < size; source++) {
            Receipt receipt = mailbox.recvBytes(source, 0);
            receipt.await();
            assertPayload(receipt.bytes(), source, LONG);
        }
        world.barrier();
        if (sent != null) {
            sent.await();
        }
    }

    @Test
    void aLongSendFinishesWhileItsReceiverSitsInABarrier() {
        Receipt receipt = mailbox.recvBytes(0, 0);
        for (int peer = 0; rank == 0 && peer < size; peer++) {
            mailbox.sendBytes(payload(peer, LONG), peer, 0).await();
        }
        world.barrier();
        receipt.await();
        assertPayload(receipt.bytes(), rank, LONG);
    }

    /** The other ranks send only after a barrier, which rank 0 has issued but does not wait for. */
    @Test
    void theCommunicatorsWorkAdvancesDuringAWaitForAMessage() {
        Work barrier = world.async().barrier();
        if (rank == last) {
            barrier.await();
            mailbox.sendBytes(new byte[1], 0, 0).await();
        }
        if (rank == 0) {
            assertReceives(mailbox.recvBytes(last, 0), last, 0, 1);
        }
        barrier.await();
    }

    @Test
    void oneMailboxAdvancesDuringAWaitOnAnother() {
        try (Communicator team = world.split(0, rank)) {
            Receipt receipt = team.mailbox().recvBytes(0, 0);
            for (int peer = 0; rank == 0 && peer < size; peer++) {
                team.mailbox().sendBytes(payload(peer, LONG), peer, 0).await();
                mailbox.sendBytes(new byte[0], peer, 0);
            }
            mailbox.recvBytes(0, 0).await();
            receipt.await();
            assertPayload(receipt.bytes(), rank, LONG);
        }
    }

    @Test
    @Tag(OWN_MPI)
    void messagesMoveWhileTheRankIsOutsideJccl() {
        byte[] in = new byte[LONG];
        Receipt receipt = mailbox.recv(DeviceBuffer.wrap(in), previous, 0);
        Work sent = mailbox.sendBytes(payload(rank, LONG), next, 0);
        if (rank % 2 == 1) {
            awaitSignal("mail-moved-" + previous);
        } else {
            Work.awaitAll(receipt, sent);
            signal("mail-moved-" + rank);
        }
        Work.awaitAll(receipt, sent);
        assertPayload(in, previous, LONG);
    }

    @Test
    void pollingIsDoneIsEnoughToFinish() {
        Receipt receipt = mailbox.recvBytes(previous, 0);
        Work sent = mailbox.sendBytes(payload(rank, 300_000), next, 0);
        eventually("the exchange", () -> receipt.isDone() && sent.isDone());
        assertPayload(receipt.bytes(), previous, 300_000);
        assertThat(sent.tryAwait(Duration.ZERO)).isTrue();
    }

    @Test
    void awaitAnyAndAwaitAllMixMessagesWithOtherWork() {
        Receipt late = mailbox.recvBytes(previous, 1);
        Receipt soon = mailbox.recvBytes(previous, 2);
        int[] sum = {rank + 1};
        Work reduced = world.async().allReduce(holding(sum), ReduceOp.SUM);
        assertThat(Work.awaitAny(late, reduced)).isEqualTo(1);
        assertThat(sum).containsExactly(triangle());

        Work sent = mailbox.sendBytes(new byte[2], next, 2);
        assertThat(Work.awaitAny(late, soon, soon)).isEqualTo(1);
        assertThat(Work.awaitAny(late, reduced, soon)).isEqualTo(1);
        world.barrier();

        Work again = world.async().allReduce(holding(sum), ReduceOp.SUM);
        Work.awaitAll(late, again, sent, mailbox.sendBytes(new byte[1], next, 1));
        assertThat(late.count()).isEqualTo(1);
        assertThat(sum).containsExactly(size * triangle());
    }

    /** The last rank joins the barrier only once rank 0 has answered. */
    @Test
    void awaitAnyReturnsAMessageWhileOtherWorkIsStuck() {
        if (rank == last && size > 1) {
            mailbox.sendBytes(new byte[1], 0, 0);
            mailbox.recvBytes(0, 0).await();
        }
        Work barrier = world.async().barrier();
        if (rank == 0 && size > 1) {
            assertThat(Work.awaitAny(barrier, mailbox.recvBytes(last, 0))).isEqualTo(1);
            mailbox.sendBytes(new byte[1], last, 0).await();
        }
        barrier.await();
    }

    @Test
    @Tag(OWN_MPI)
    void aFuturesCallbackSeesTheMessageAndMayAnswer() {
        Receipt question = mailbox.recvBytes(previous, 0);
        CompletableFuture<Void> dropped = question.toFuture();
        dropped.cancel(true);
        Thread caller = Thread.currentThread();
        CompletableFuture<Void> answered = question.toFuture().thenCompose(done -> {
            assertThat(Thread.currentThread()).isNotSameAs(caller);
            return mailbox.sendBytes(question.bytes(), question.source(), 1).toFuture();
        });
        world.barrier();
        Receipt answer = mailbox.recvBytes(next, 1);
        Work asked = mailbox.sendBytes(payload(rank, 300_000), next, 0);
        CompletableFuture.allOf(answered, asked.toFuture(), answer.toFuture()).join();
        assertPayload(answer.bytes(), rank, 300_000);
        assertThat(answer.toFuture()).succeedsWithin(Duration.ofMinutes(1));
    }

    @Test
    @Tag(OWN_MPI)
    void aCallbackThatBlocksHoldsUpNoMessage() {
        CompletableFuture<Void> released = new CompletableFuture<>();
        CompletableFuture<Void> entered = new CompletableFuture<>();
        CompletableFuture<Void> callback = mailbox.recvBytes(previous, 0)
                .toFuture()
                .thenRun(() -> {
                    entered.complete(null);
                    released.join();
                });
        world.barrier();
        mailbox.sendBytes(new byte[1], next, 0).await();
        entered.join();
        Receipt receipt = mailbox.recvBytes(previous, 1);
        Work.awaitAll(mailbox.sendBytes(new byte[300_000], next, 1), receipt);
        assertThat(receipt.count()).isEqualTo(300_000);
        released.complete(null);
        callback.join();
    }

    @Test
    @Tag(OWN_MPI)
    void cancellingAReceiveEndsItsFutureAndItsWaiter() {
        Receipt receipt = mailbox.recvBytes(ANY, ANY);
        CompletableFuture<Throwable> ending = receipt.toFuture().handle((done, error) -> error);
        Future<Throwable> waiter = Rig.inThread(() -> catchThrowable(receipt::await));
        pause(10);
        assertThat(receipt.cancel()).isTrue();
        assertThat(Rig.result(waiter)).isInstanceOf(CancellationException.class);
        assertThat(ending.join()).isInstanceOf(CancellationException.class);
    }

    @Test
    void manyThreadsSendAndWaitAtOnce() {
        int rounds = RankMain.has(THOROUGH) ? 200 : 10;
        Rig.threads(4, tag -> {
            for (int round = 0; round < rounds; round++) {
                int length = round % 5 == 4 ? 200_000 : round;
                Work sent = mailbox.sendBytes(payload(1000L * tag + round, length), next, tag);
                Receipt receipt = mailbox.recvBytes(ANY, tag);
                Work.awaitAll(receipt, sent);
                assertPayload(receipt.bytes(), 1000L * tag + round, length);
            }
            return tag;
        });
    }

    @Test
    void aCopyOutWaitsForTheReceiveIntoItsMemory() {
        for (Storage storage : hostStorages()) {
            try (Fenced memory = new Fenced(world, storage, DataType.INT32, 10, 1)) {
                memory.loadImage();
                if (rank == 0) {
                    mailbox.recv(memory.slice(0, 10), last, 0);
                }
                world.barrier();
                if (rank == last) {
                    pause(5);
                    mailbox.send(holding(1, 2, 3), 0, 0).await();
                }
                if (rank == 0) {
                    assertThat(ints(memory.alias(1, 2))).containsExactly(2, 3);
                }
            }
        }
    }

    /** The message is too long to be held, so it leaves the sender's memory only once the receive is posted. */
    @Test
    void aCopyInWaitsForTheSendFromItsMemory() {
        byte[] out = new byte[rank == last ? UNHELD : 0];
        byte[] in = new byte[rank == 0 ? UNHELD : 0];
        Arrays.fill(out, (byte) 7);
        Work sent = rank == last ? mailbox.sendBytes(out, 0, 0) : null;
        world.barrier();
        pause(rank == 0 ? 10 : 0);
        Receipt receipt = rank == 0 ? mailbox.recv(DeviceBuffer.wrap(in), last, 0) : null;
        if (sent != null) {
            DeviceBuffer.wrap(out).slice(out.length - 1, 1).copyFrom(new byte[] {8});
            assertThat(sent.isDone()).isTrue();
        }
        if (receipt != null) {
            receipt.await();
            assertThat(in[in.length - 1]).isEqualTo((byte) 7);
        }
    }

    @Test
    void aCopyWaitsNeitherForOtherElementsNorForACancelledReceive() {
        int[] values = {1, 2};
        Receipt pending = mailbox.recv(holding(values).slice(0, 1), ANY, ANY);
        assertThat(ints(holding(values).slice(1, 1))).containsExactly(2);
        assertThat(pending.cancel()).isTrue();
        assertThat(ints(holding(values))).containsExactly(1, 2);
    }

    @Test
    @Tag(HOST)
    void aBufferThatIsClosedDuringItsSendStaysAllocated() {
        DeviceBuffer out = filled(300_000, rank + 1);
        Work sent = mailbox.send(out, next, 0);
        out.close();
        try (DeviceBuffer in = filled(300_000, -1)) {
            world.barrier();
            Work.awaitAll(mailbox.recv(in, previous, 0), sent);
            assertFilled(in, previous + 1);
        }
    }

    @Test
    void ranksThatCloseWithLongUnreceivedSendsToEachOtherReturnPromptly() {
        Communicator team = world.split(0, rank);
        byte[] out = new byte[UNHELD];
        List<Work> dropped = IntStream.range(0, size)
                .mapToObj(peer -> team.mailbox().sendBytes(out, peer, 0))
                .toList();
        world.barrier();
        long start = System.nanoTime();
        team.close();
        assertThat(Duration.ofNanos(System.nanoTime() - start)).isLessThan(Duration.ofSeconds(2));
        assertThat(dropped).allMatch(Work::isDone);
    }

    @Test
    @Tag(THOROUGH)
    void everyRankPostsItsReceiveAndThenSends64MiB() {
        byte[] in = new byte[64 * MIB];
        Receipt receipt = mailbox.recv(DeviceBuffer.wrap(in), previous, 0);
        mailbox.sendBytes(payload(rank, in.length), next, 0).await();
        receipt.await();
        assertPayload(in, previous, in.length);
    }

    @Test
    @Tag(THOROUGH)
    void aFloodOfLongMessagesWaitsAtItsSender() {
        flood(rank == last ? 1024 : 0, MIB);
    }

    @Test
    @Tag(THOROUGH)
    void aFloodOfShortMessagesWaitsAtItsSender() {
        flood(rank == last ? 20_000 : 0, 1000);
    }

    @Test
    void floodsFromAllRanksShareOneLimit() {
        flood(640 / size, 32_000);
    }

    /** Rank 0 receives nothing until it has every envelope. It holds the payloads of the sends that are done by then. */
    private void flood(int messages, int length) {
        byte[] out = payload(rank, length + messages);
        List<Work> sends = new ArrayList<>();
        for (int i = 0; i < messages; i++) {
            sends.add(mailbox.send(DeviceBuffer.wrap(out).slice(i, length), 0, 0));
        }
        Work laterTag = mailbox.send(holding(messages), 0, 1);
        int[] counts = new int[rank == 0 ? size : 0];
        Work.awaitAll(IntStream.range(0, counts.length)
                .mapToObj(source -> mailbox.recv(holding(counts).slice(source, 1), source, 1))
                .toList());
        laterTag.await();
        long held = onceNoMoreFinish(sends) * length;
        assertThat(held).as("bytes that rank 0 holds").isLessThanOrEqualTo(16 * MIB);
        if (rank == 0 && RankMain.has(THOROUGH)) {
            System.out.println("measured: bytes held in a flood of messages of " + length + " bytes: " + held);
        }

        byte[] in = new byte[length];
        for (int source = 0; source < counts.length; source++) {
            byte[] expected = payload(source, length + counts[source]);
            for (int i = 0; i < counts[source]; i++) {
                mailbox.recv(DeviceBuffer.wrap(in), source, 0).await();
                assertThat(Arrays.mismatch(in, 0, length, expected, i, i + length))
                        .as("the first wrong byte of message %d from rank %d", i, source)
                        .isEqualTo(-1);
            }
        }
        Work.awaitAll(sends);
    }

    /** Counts all ranks' finished sends. A receiver takes most of what it will hold only after a quiet wait. */
    private long onceNoMoreFinish(List<Work> sends) {
        Receipt never = mailbox.recvBytes(rank, 2);
        long finished = -1;
        long before;
        do {
            before = finished;
            assertThat(never.tryAwait(Duration.ofMillis(30))).isFalse();
            finished = world.allReduceLong(sends.stream().filter(Work::isDone).count(), ReduceOp.SUM);
        } while (finished > before);
        never.cancel();
        return finished;
    }
}
