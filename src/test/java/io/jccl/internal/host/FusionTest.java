package io.jccl.internal.host;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.jccl.BackendKind;
import io.jccl.DeviceBuffer;
import io.jccl.Jccl;
import io.jccl.JcclException;
import io.jccl.Options;
import io.jccl.ReduceOp;
import org.junit.jupiter.api.Test;

class FusionTest {
    /** NCCL would hang on such a program, so a test of it on the host must not pass. */
    @Test
    void fusingDoesNotHideThatTheRanksOrderTheirCallsDifferently() {
        Jccl.Body body = world -> world.async()
                .group(group -> {
                    for (int place = 0; place < 3; place++) {
                        if (place == 1 + world.rank()) {
                            group.barrier();
                        } else {
                            group.allReduce(DeviceBuffer.wrap(new int[4]), ReduceOp.SUM);
                        }
                    }
                })
                .await();
        assertThatExceptionOfType(JcclException.class)
                .isThrownBy(() -> Jccl.runThreads(Options.defaults().withBackend(BackendKind.HOST), 2, body))
                .satisfies(e -> assertThat(e.reason()).isEqualTo(JcclException.Reason.MISMATCH));
    }
}
