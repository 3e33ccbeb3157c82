package io.jccl.internal.host.messages;

import io.jccl.internal.os.Linux;
import io.jccl.internal.os.Memory;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * A futex in shared memory, which any rank on the machine can ring. The first ring clears it, so a rank that sleeps for
 * long costs the ranks that send to it one system call, and the others none.
 */
final class Doorbell implements Bell {
    private static final int EVERY_SLEEPER = -1;
    private static final VarHandle INT = MethodHandles.byteBufferViewVarHandle(int[].class, ByteOrder.nativeOrder())
            .withInvokeExactBehavior();

    private final long address;
    private final ByteBuffer word;

    Doorbell(long address) {
        this.address = address;
        word = Memory.view(address, Integer.BYTES);
    }

    /**
     * Follows a store that a sleeper may be waiting for. No fence holds the caller until that store has arrived. So it may miss
     * a thread that sets the bell at this very moment, whose first sleep must therefore be short.
     */
    @Override
    public void ring() {
        if (isSet()) {
            INT.setVolatile(word, 0, 0);
            Linux.futexWake(address, EVERY_SLEEPER);
        }
    }

    @Override
    public boolean set() {
        return (int) INT.getAndSet(word, 0, 1) != 0;
    }

    @Override
    public void await(long nanos) {
        Linux.futexWait(address, 1, EVERY_SLEEPER, nanos);
    }

    private boolean isSet() {
        return (int) INT.getAcquire(word, 0) != 0;
    }
}
