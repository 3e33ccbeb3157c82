package io.jccl.faults;

import static io.jccl.testing.Rig.threads;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.jccl.BackendKind;
import io.jccl.Communicator;
import io.jccl.Jccl;
import io.jccl.JcclException;
import io.jccl.Options;
import io.jccl.launch.MemoryStore;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

/** These ranks meet in a store, so their control link is made of sockets, whose frames have a limit. */
class LongReasonTest {
    @Test
    void anAbortReasonOf20MegabytesReachesThePeersCut() {
        Options options = Options.defaults()
                .withBackend(BackendKind.HOST)
                .withTimeout(Duration.ofMinutes(1))
                .withStore(new MemoryStore());

        List<JcclException> errors = threads(3, rank -> {
            try (Communicator world = Jccl.init(options.withRank(rank, 3))) {
                if (rank == 1) {
                    world.abort("x".repeat(20_000_000));
                }
                return catchThrowableOfType(JcclException.class, world::barrier);
            }
        });

        for (JcclException error : errors) {
            assertThat(error.getMessage().length()).isLessThan(5000);
            assertThat(error)
                    .hasMessageEndingWith("aborted: " + "x".repeat(4096) + "... (cut from 20000000 characters)");
            assertThat(error.reason()).isEqualTo(JcclException.Reason.ABORTED);
            assertThat(error.ranks()).containsExactly(1);
        }
    }
}
