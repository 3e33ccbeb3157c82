package io.jccl.contract;

import static io.jccl.Communicator.NO_RANK;
import static io.jccl.Mailbox.ANY;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.jccl.Communicator;
import io.jccl.DataType;
import io.jccl.DeviceBuffer;
import io.jccl.Mailbox;
import io.jccl.Receipt;
import io.jccl.Work;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Bad input is refused before anything is sent or posted, and the mailbox goes on working. */
final class MailboxMisuseContract extends MailboxFixture {
    private final DeviceBuffer buffer = holding(1);

    /** A message or a receive that a refused call had left behind would come before these. */
    @AfterEach
    void nothingWasSentOrPosted() {
        world.barrier();
        Work sent = mailbox.sendBytes(new byte[3], next, 77);
        assertReceives(mailbox.recvBytes(ANY, ANY), previous, 77, 3);
        sent.await();
    }

    @Test
    void aNegativeTagIsRefused() {
        for (int tag : new int[] {-1, NO_RANK, ANY, Integer.MIN_VALUE}) {
            String given = "tag is " + (tag == ANY ? "ANY" : tag);
            assertRefused(() -> mailbox.send(buffer, next, tag), given, "0 or more");
            assertRefused(() -> mailbox.sendBytes(new byte[1], next, tag), given, "0 or more");
            if (tag != ANY) {
                assertRefused(() -> mailbox.recv(buffer, previous, tag), "tag is " + tag, "ANY");
                assertRefused(() -> mailbox.recvBytes(previous, tag), "tag is " + tag, "ANY");
                assertRefused(() -> mailbox.probe(previous, tag), "tag is " + tag, "ANY");
                assertRefused(() -> mailbox.tryProbe(previous, tag), "tag is " + tag, "ANY");
            }
        }
    }

    @Test
    void aPeerThatIsNoRankIsRefused() {
        for (int peer : new int[] {-1, NO_RANK, ANY, size}) {
            assertRefused(() -> mailbox.send(buffer, peer, 0), "peer is " + peer, "0 to " + last);
            assertRefused(() -> mailbox.sendBytes(new byte[1], peer, 0), "peer is " + peer, "0 to " + last);
            if (peer != ANY) {
                assertRefused(() -> mailbox.recv(buffer, peer, 0), "source is " + peer, "0 to " + last);
                assertRefused(() -> mailbox.recvBytes(peer, 0), "source is " + peer, "0 to " + last);
                assertRefused(() -> mailbox.probe(peer, 0), "source is " + peer, "0 to " + last);
                assertRefused(() -> mailbox.tryProbe(peer, 0), "source is " + peer, "0 to " + last);
            }
        }
    }

    @Test
    void aBufferThatIsNullOrClosedIsRefused() {
        assertRefused(() -> mailbox.send(null, next, 0), "buffer is null");
        assertRefused(() -> mailbox.recv(null, ANY, ANY), "buffer is null");
        assertRefused(() -> mailbox.sendBytes(null, next, 0), "bytes is null");
        buffer.close();
        assertThatIllegalStateException()
                .isThrownBy(() -> mailbox.send(buffer, next, 0))
                .withMessageContaining("closed");
        assertThatIllegalStateException()
                .isThrownBy(() -> mailbox.recv(buffer, ANY, ANY))
                .withMessageContaining("closed");
    }

    @Test
    void aReadOnlyBufferCanBeSentButNotReceivedInto() {
        ByteBuffer bytes = ByteBuffer.allocateDirect(1).put(0, (byte) 5);
        DeviceBuffer readOnly = DeviceBuffer.wrap(bytes.asReadOnlyBuffer(), DataType.INT8);
        assertRefused(() -> mailbox.recv(readOnly, ANY, ANY), "read-only");
        Receipt receipt = mailbox.recvBytes(previous, 0);
        Work.awaitAll(mailbox.send(readOnly, next, 0), receipt);
        assertThat(receipt.bytes()).containsExactly(5);
    }

    @Test
    @Tag(NCCL)
    void aGpuBufferIsRefusedWithTheRemedy() {
        try (DeviceBuffer onGpu = filled(1, 0)) {
            assertRefused(() -> mailbox.send(onGpu, next, 0), onGpu.device().toString(), "host memory", "copy");
            assertRefused(() -> mailbox.recv(onGpu, ANY, ANY), onGpu.device().toString(), "host memory", "copy");
        }
    }

    @Test
    void aReceiptSaysNothingBeforeItIsDone() {
        Receipt receipt = mailbox.recvBytes(ANY, ANY);
        for (Runnable getter : List.<Runnable>of(receipt::source, receipt::tag, receipt::count, receipt::bytes)) {
            assertThatIllegalStateException().isThrownBy(getter::run);
        }
        assertThatIllegalArgumentException().isThrownBy(() -> receipt.tryAwait(null));
        assertThat(receipt.cancel()).isTrue();
    }

    @Test
    void aMessageThatWentIntoABufferHasNoBytes() {
        Receipt receipt = mailbox.recv(DeviceBuffer.wrap(new byte[1]), previous, 0);
        Work.awaitAll(mailbox.sendBytes(new byte[1], next, 0), receipt);
        assertThatIllegalStateException().isThrownBy(receipt::bytes).withMessageContaining("recvBytes");
    }

    @Test
    void theBodyOfAGroupOrPlanCannotUseTheMailbox() {
        Receipt pending = mailbox.recvBytes(ANY, 1);
        for (Runnable use : List.<Runnable>of(
                () -> mailbox.send(buffer, next, 0),
                () -> mailbox.sendBytes(new byte[1], next, 0),
                () -> mailbox.recv(buffer, ANY, ANY),
                () -> mailbox.recvBytes(ANY, ANY),
                pending::await,
                () -> pending.tryAwait(Duration.ofSeconds(1)),
                () -> Work.awaitAny(pending),
                () -> assertThat(pending.toFuture()).isNotDone())) {
            assertThatIllegalStateException().isThrownBy(() -> world.async().group(group -> use.run()));
            assertThatIllegalStateException().isThrownBy(() -> world.plan(calls -> use.run()));
        }
        assertThat(pending.cancel()).isTrue();
    }

    @Test
    void aClosedCommunicatorHasNoMailbox() {
        Communicator team = world.split(0, rank);
        assertThatIllegalStateException().isThrownBy(() -> team.async().group(group -> team.mailbox()));
        Mailbox closed = team.mailbox();
        team.close();
        for (Runnable use : List.<Runnable>of(
                team::mailbox, () -> closed.send(buffer, next, 0), () -> closed.recvBytes(ANY, ANY))) {
            assertThatIllegalStateException().isThrownBy(use::run).withMessageContaining("closed");
        }
    }

    @Test
    void aFutureIsRefusedOnlyWhereNoThreadCouldCompleteIt() {
        Receipt receipt = mailbox.recvBytes(ANY, ANY);
        if (RankMain.has(OWN_MPI)) {
            assertThat(receipt.toFuture()).isNotDone();
        } else {
            assertThatIllegalStateException()
                    .isThrownBy(receipt::toFuture)
                    .withMessageContaining("MPI_THREAD_MULTIPLE");
        }
        assertThat(receipt.cancel()).isTrue();
    }

    private static void assertRefused(Runnable call, String... words) {
        assertThatIllegalArgumentException().isThrownBy(call::run).withMessageContainingAll(words);
    }
}
