package io.jccl.contract;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.DataType;
import io.jccl.DeviceBuffer;
import io.jccl.ReduceOp;
import java.util.Arrays;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Buffers whose sizes and offsets do not fit in an {@code int}. */
@Tag(Contract.HUGE)
final class HugeContract extends Contract {
    private static final long BYTES = (1L << 31) + 5;
    private static final int WINDOW = 8 << 20;

    private final Tiles tiles = new Tiles(DataType.UINT8, ReduceOp.SUM, size, 31);

    @Test
    void everyByteArrives() {
        try (DeviceBuffer buffer = world.allocate(DataType.UINT8, BYTES)) {
            fill(buffer);
            world.allReduce(buffer, ReduceOp.SUM);
            verify("allReduce", buffer, tiles::reduced);

            fill(buffer);
            world.broadcast(buffer, size - 1);
            verify("broadcast", buffer, (first, count) -> tiles.of(size - 1, first, count));

            if (rank == 0) {
                fill(buffer);
                world.send(buffer, size - 1);
            } else if (rank == size - 1) {
                world.recv(buffer, 0);
                verify("recv", buffer, (first, count) -> tiles.of(0, first, count));
            }
        }
    }

    private void fill(DeviceBuffer buffer) {
        for (long at = 0; at < BYTES; at += WINDOW) {
            int count = (int) Math.min(WINDOW, BYTES - at);
            buffer.slice(at, count).copyFrom(tiles.of(rank, phase(at), count));
        }
    }

    private static void verify(String call, DeviceBuffer buffer, Window expected) {
        for (long at = 0; at < BYTES; at += WINDOW) {
            byte[] actual = new byte[(int) Math.min(WINDOW, BYTES - at)];
            buffer.slice(at, actual.length).copyTo(actual);
            assertThat(Arrays.mismatch(actual, expected.of(phase(at), actual.length)))
                    .as("%s: the first wrong byte from %d on", call, at)
                    .isNegative();
        }
    }

    /** Each window starts elsewhere in the tile. */
    private static int phase(long at) {
        return (int) (at / WINDOW);
    }

    private interface Window {
        byte[] of(int first, int count);
    }
}
