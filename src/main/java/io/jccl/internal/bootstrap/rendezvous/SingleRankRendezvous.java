package io.jccl.internal.bootstrap.rendezvous;

import io.jccl.internal.spi.Deadline;
import io.jccl.internal.spi.Rendezvous;
import java.util.List;

/** The rendezvous of a job of one rank. */
public final class SingleRankRendezvous implements Rendezvous {
    @Override
    public int rank() {
        return 0;
    }

    @Override
    public int size() {
        return 1;
    }

    @Override
    public byte[] broadcast(byte[] bytes, Deadline deadline) {
        return bytes;
    }

    @Override
    public List<byte[]> allGather(byte[] mine, Deadline deadline) {
        return List.of(mine);
    }

    @Override
    public void close() {}
}
