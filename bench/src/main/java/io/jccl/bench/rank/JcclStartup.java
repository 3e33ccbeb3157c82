package io.jccl.bench.rank;

import io.jccl.Communicator;
import io.jccl.Jccl;

/** The least that a JCCL program can do. */
public final class JcclStartup {
    private JcclStartup() {}

    public static void main(String[] args) {
        Jccl.run(Communicator::barrier);
    }
}
