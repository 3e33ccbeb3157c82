package io.jccl.faults;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.Communicator;
import io.jccl.Jccl;
import io.jccl.Mailbox;
import io.jccl.Receipt;
import io.jccl.Work;

/** Runs many short jobs in one process. Each closes while its mailbox's goodbyes are still on their way. */
final class JobsInARow {
    private static final int JOBS = 40;

    private JobsInARow() {}

    public static void main(String[] arguments) {
        for (int job = 0; job < JOBS; job++) {
            try (Communicator world = Jccl.init()) {
                Mailbox mailbox = world.mailbox();
                Receipt receipt = mailbox.recvBytes(Mailbox.ANY, Mailbox.ANY);
                Work.awaitAll(mailbox.sendBytes(new byte[3], (world.rank() + 1) % world.size(), job), receipt);
                assertThat(receipt.tag()).isEqualTo(job);
            }
        }
    }
}
