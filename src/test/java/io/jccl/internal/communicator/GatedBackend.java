package io.jccl.internal.communicator;

import io.jccl.BackendKind;
import io.jccl.Device;
import io.jccl.internal.os.Backoff;
import io.jccl.internal.spi.Agreement;
import io.jccl.internal.spi.Allocation;
import io.jccl.internal.spi.Backend;
import io.jccl.internal.spi.Call;
import io.jccl.internal.spi.Deadline;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;

/** A back end that moves nothing. Each call waits at a gate, as if for a peer, and all that happens is noted. */
final class GatedBackend implements Backend {
    final List<String> events = new CopyOnWriteArrayList<>();
    final Semaphore gate = new Semaphore(0);

    /** What the next call through the gate throws. */
    volatile RuntimeException error;

    /** Whether a call at the gate ignores its deadline, as one that is stuck in native code does. */
    volatile boolean deaf;

    volatile boolean advancesInBackground = true;

    @Override
    public BackendKind kind() {
        return BackendKind.HOST;
    }

    @Override
    public Device device() {
        return Device.HOST;
    }

    @Override
    public Allocation allocate(long bytes) {
        throw new UnsupportedOperationException();
    }

    @Override
    public void run(Call[] calls, Deadline deadline) {
        events.add("begin " + calls[0].number);
        for (Backoff backoff = new Backoff(); !gate.tryAcquire(); backoff.rest()) {
            if (!deaf) {
                deadline.check();
            }
        }
        if (error != null) {
            throw error;
        }
        events.add("end " + calls[0].number);
    }

    @Override
    public boolean advancesInBackground() {
        return advancesInBackground;
    }

    @Override
    public Backend split(int[] members, Agreement agreement, Deadline deadline) {
        throw new UnsupportedOperationException();
    }

    @Override
    public void abort() {
        events.add("abort");
    }

    @Override
    public void close(long waitNanos) {
        events.add("close");
    }
}
