package io.jccl.contract;

import io.jccl.Communicator;
import io.jccl.Mailbox;
import io.jccl.Receipt;
import io.jccl.Work;
import org.junit.jupiter.api.Test;

/** A mailbox within one machine, beside one that may span several. */
final class LocalMailboxContract extends MailboxFixture {
    /** Below {@code MPI_THREAD_MULTIPLE}, only the waiting thread can take the long message. */
    @Test
    void theWorldsMessagesAdvanceDuringAnAwaitAnyOnIt() {
        try (Communicator machine = world.splitLocal()) {
            Mailbox local = machine.mailbox();
            Receipt data = mailbox.recvBytes(0, 0);
            Receipt dataWasSent = mailbox.recvBytes(0, 1);
            for (int peer = 0; rank == 0 && peer < size; peer++) {
                mailbox.sendBytes(payload(peer, LONG), peer, 0).await();
            }
            for (int peer = 0; rank == 0 && peer < size; peer++) {
                mailbox.sendBytes(new byte[0], peer, 1).await();
            }
            for (int peer = 0; machine.isMain() && peer < machine.size(); peer++) {
                dataWasSent.await();
                local.sendBytes(new byte[0], peer, 0).await();
            }

            Work.awaitAny(local.recvBytes(0, 0));

            Work.awaitAll(data, dataWasSent);
            assertPayload(data.bytes(), rank, LONG);
        }
    }
}
