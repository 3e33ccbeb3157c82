package io.jccl.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.jccl.BackendKind;
import io.jccl.DeviceBuffer;
import io.jccl.Jccl;
import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import io.jccl.Options;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;

class AfterRankZeroTest {
    @Test
    void aRankThatLeavesAfterRankZeroIsStillNamed() {
        CountDownLatch closed = new CountDownLatch(1);
        Options options = Options.defaults().withBackend(BackendKind.HOST).withTimeout(Duration.ofSeconds(10));
        Jccl.runThreads(options, 3, world -> {
            if (world.rank() == 0) {
                world.close();
                closed.countDown();
            }
            closed.await();
            if (world.rank() == 2) {
                JcclException error =
                        catchThrowableOfType(JcclException.class, () -> world.recv(DeviceBuffer.wrap(new int[1]), 1));
                assertThat(error.reason()).isEqualTo(Reason.RANK_LEFT);
                assertThat(error.ranks()).containsExactly(1);
            }
        });
    }
}
