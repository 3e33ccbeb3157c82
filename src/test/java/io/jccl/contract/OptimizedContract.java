package io.jccl.contract;

import io.jccl.ReduceOp;
import java.lang.management.ManagementFactory;
import javax.management.JMException;
import javax.management.ObjectName;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The random programs on code from C2, which reorders and removes more than the first compiler that the other jobs run on. */
@Tag(Contract.OPTIMIZED)
final class OptimizedContract extends MailboxFixture {
    private static final int LEAST_METHODS = 100;

    /** It cannot end, and so fails by the job's limit, unless C2 is at work. */
    @Test
    void randomProgramsAgreeWithTheirModels() throws JMException {
        long seed = 1_000_000 * Long.getLong("jccl.test.seed", 1);
        while (world.allReduceLong(optimizedMethods(), ReduceOp.MIN) < LEAST_METHODS) {
            runRound(seed++);
        }
        for (int left = RankMain.has(THOROUGH) ? 300 : 3; left > 0; left--) {
            runRound(seed++);
        }
    }

    private void runRound(long round) {
        new RandomProgramsContract().run(round);
        for (int i = 0; i < 6; i++) {
            new RandomMail(world, 6 * round + i, 20_000).run(400);
        }
    }

    /** Counts the library's methods in the code cache whose level is 4. */
    private static long optimizedMethods() throws JMException {
        Object list = ManagementFactory.getPlatformMBeanServer()
                .invoke(new ObjectName("com.sun.management:type=DiagnosticCommand"), "compilerCodelist", null, null);
        return list.toString()
                .lines()
                .filter(line -> line.matches("\\d+ 4 0 io\\.jccl\\.internal\\..*"))
                .count();
    }
}
