package io.jccl.contract;

import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Seeded {@link RandomMail} agrees with MPI's rules. {@code -Djccl.test.seed} picks other programs. */
final class MailboxProgramsContract extends MailboxFixture {
    private static final long FIRST_SEED = 1000 * Long.getLong("jccl.test.seed", 1);

    /** Six seeds in a row have every number of threads, with shared tags and without. */
    @Test
    void randomProgramsAgreeWithTheModel() {
        for (int i = 0; i < (RankMain.has(THOROUGH) ? 48 : 6); i++) {
            new RandomMail(world, FIRST_SEED + i, 200_000).run(48);
        }
    }

    /** These send more than a rank may hold. */
    @Test
    @Tag(THOROUGH)
    void randomProgramsWithLongMessagesAgreeWithTheModel() {
        for (int i = 0; i < 3; i++) {
            new RandomMail(world, FIRST_SEED + i, 4 * MIB).run(64);
        }
    }
}
