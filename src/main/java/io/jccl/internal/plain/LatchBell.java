package io.jccl.internal.plain;

import io.jccl.internal.host.messages.Bell;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** A bell for threads of one JVM. It is set while it has a latch. */
final class LatchBell implements Bell {
    private final AtomicReference<@Nullable CountDownLatch> latch = new AtomicReference<>();

    @Override
    public void ring() {
        CountDownLatch set = latch.getAndSet(null);
        if (set != null) {
            set.countDown();
        }
    }

    @Override
    public boolean set() {
        return latch.get() != null || !latch.compareAndSet(null, new CountDownLatch(1));
    }

    @Override
    @SuppressWarnings("ReturnValueIgnored") // The caller looks again in either case.
    public void await(long nanos) {
        CountDownLatch set = latch.get();
        try {
            if (set != null) {
                set.await(nanos, TimeUnit.NANOSECONDS);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
