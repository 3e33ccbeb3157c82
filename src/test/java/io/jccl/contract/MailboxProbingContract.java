package io.jccl.contract;

import static io.jccl.Mailbox.ANY;
import static io.jccl.testing.Conditions.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.DataType;
import io.jccl.DeviceBuffer;
import io.jccl.Envelope;
import io.jccl.Receipt;
import io.jccl.Work;
import org.junit.jupiter.api.Test;

/** What a probe sees, and that it takes nothing. */
final class MailboxProbingContract extends MailboxFixture {
    @Test
    void aProbeDescribesAMessageOfAnyLengthAndLeavesIt() {
        for (int count : new int[] {0, 3, UNHELD / Double.BYTES}) {
            Work sent = mailbox.send(DeviceBuffer.wrap(new double[count]), next, 5);
            Envelope expected = new Envelope(previous, 5, DataType.FLOAT64, count);
            assertThat(mailbox.probe(ANY, ANY)).isEqualTo(expected);
            assertThat(mailbox.probe(previous, 5)).isEqualTo(expected);
            assertThat(mailbox.tryProbe(ANY, 5)).isEqualTo(expected);
            assertReceives(mailbox.recv(DeviceBuffer.wrap(new double[count]), previous, 5), previous, 5, count);
            sent.await();
        }
    }

    @Test
    void aProbeSeesTheEarliestMessageThatFits() {
        Work[] sent = {mailbox.send(holding(1), next, 1), mailbox.send(holding(1, 2), next, 2)};
        assertThat(mailbox.probe(previous, 2).count()).isEqualTo(2);
        assertThat(mailbox.tryProbe(previous, 3)).isNull();
        for (int tag = 1; tag <= 2; tag++) {
            assertThat(mailbox.probe(previous, ANY).tag()).isEqualTo(tag);
            assertReceives(mailbox.recv(holding(0, 0), previous, ANY), previous, tag, tag);
        }
        assertThat(mailbox.tryProbe(ANY, ANY)).isNull();
        Work.awaitAll(sent);
    }

    @Test
    void aPostedReceiveHidesItsMessageFromAProbe() {
        Receipt posted = mailbox.recvBytes(previous, 1);
        world.barrier();
        Work[] sent = {mailbox.sendBytes(new byte[1], next, 1), mailbox.sendBytes(new byte[2], next, 1)};
        eventually("the second message", () -> mailbox.tryProbe(previous, 1) != null);
        assertThat(mailbox.probe(previous, 1).count()).isEqualTo(2);
        assertReceives(posted, previous, 1, 1);
        assertReceives(mailbox.recvBytes(previous, 1), previous, 1, 2);
        Work.awaitAll(sent);
    }
}
