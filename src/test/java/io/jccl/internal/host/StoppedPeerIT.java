package io.jccl.internal.host;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jccl.Communicator;
import io.jccl.DataType;
import io.jccl.DeviceBuffer;
import io.jccl.Jccl;
import io.jccl.JcclException;
import io.jccl.ReduceOp;
import io.jccl.testing.Job;
import io.jccl.testing.Rig;
import java.time.Duration;
import java.util.Arrays;
import java.util.Objects;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class StoppedPeerIT {
    @Test
    @Tag("slow")
    void aPeerThatResumesAfterTheCallHasThrownChangesNothing() {
        String output = Job.main(Ranks.class)
                .env("JCCL_BACKEND", "host")
                .mpirun(2)
                .run()
                .output();

        assertThat(output).contains("0 elements changed, and the world's sum is 14");
    }

    /** Rank 1 reduces over and over, so nearly any moment at which it is stopped is in the middle of writing. Three tries make sure. */
    static final class Ranks {
        private static final int COUNT = 8 << 20;

        public static void main(String[] args) {
            Jccl.run(world -> {
                long peer = world.allReduceLong(
                        world.isMain() ? 0 : ProcessHandle.current().pid(), ReduceOp.SUM);
                int[] values = new int[COUNT];
                long changed = 0;
                int[] last = new int[1];
                for (int attempt = 0; attempt < 3; attempt++) {
                    try (DeviceBuffer buffer = world.allocate(DataType.INT32, COUNT)) {
                        Arrays.fill(values, 9);
                        buffer.copyFrom(values);
                        reduceUntilAborted(Objects.requireNonNull(world.split(0, 0)), buffer, peer);
                        Arrays.fill(values, 7);
                        buffer.copyFrom(values);
                        if (world.isMain()) {
                            signal("CONT", peer);
                        }
                        world.barrier();
                        buffer.copyTo(values);
                        changed += Arrays.stream(values)
                                .filter(value -> value != 7)
                                .count();
                        world.allReduce(buffer, ReduceOp.SUM);
                        buffer.slice(COUNT - 1, 1).copyTo(last);
                    }
                }
                if (world.isMain()) {
                    System.out.println(changed + " elements changed, and the world's sum is " + last[0]);
                }
                // A launcher ends the job when a rank that has seen a failure exits.
                world.barrier();
            });
        }

        private static void reduceUntilAborted(Communicator split, DeviceBuffer buffer, long peer) {
            split.allReduce(buffer, ReduceOp.MAX);
            if (split.isMain()) {
                Future<Boolean> unused = Rig.inThread(() -> {
                    signal("STOP", peer);
                    Rig.sleep(Duration.ofMillis(50));
                    split.abort("rank 1 is stopped");
                    return true;
                });
            }
            assertThatThrownBy(() -> {
                        while (true) {
                            split.allReduce(buffer, ReduceOp.MAX);
                        }
                    })
                    .isInstanceOf(JcclException.class);
        }

        private static void signal(String name, long pid) {
            Job.command("sh", "-c", "kill -" + name + " " + pid).run().succeeded();
        }
    }
}
