package io.jccl.contract;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.Communicator;
import io.jccl.Mailbox;
import java.time.Duration;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What only a mailbox that spans machines can get wrong. */
@Tag(Contract.TWO_HOSTS)
final class RemoteMailboxContract extends MailboxFixture {
    /** The last rank closes while the first is taking in its message unasked, which only some rounds achieve. */
    @Test
    void ranksThatCloseWithUnreceivedMessagesDoNotWaitForEachOther() {
        Duration timeout = Duration.ofSeconds(10);
        byte[] message = new byte[rank == 0 ? UNHELD : 8 * MIB];
        int peer = last - rank;
        for (int round = 0; round < 30; round++) {
            Communicator team = world.split(0, rank);
            team.setTimeout(timeout);
            Mailbox own = team.mailbox();
            own.sendBytes(message, peer, 1);
            own.probe(peer, 1);
            team.barrier();
            long start = System.nanoTime();
            team.close();
            assertThat(Duration.ofNanos(System.nanoTime() - start)).isLessThan(timeout);
        }
    }
}
