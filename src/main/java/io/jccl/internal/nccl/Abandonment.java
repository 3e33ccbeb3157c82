package io.jccl.internal.nccl;

import io.jccl.JcclException;
import io.jccl.internal.cuda.ContextSwitch;
import io.jccl.internal.cuda.Gpu;
import io.jccl.internal.cuda.Quarantine;
import io.jccl.internal.cuda.Stream;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;

/**
 * The wait for the last thread to leave a communicator that is to be aborted. It may last for good, as when NCCL is
 * connecting to a peer that has given up, so it must not keep the process from freeing the rest of its memory.
 */
final class Abandonment {
    private static final long LOOK_MILLIS = 100;

    private Abandonment() {}

    /** Takes the lock. */
    static void await(Lock inside, Gpu gpu, Stream stream, Staging staging, Quarantine quarantine) {
        while (!tryLock(inside)) {
            if (hasNoKernel(gpu, stream)) {
                // Should the stuck call return, its kernel starts on these before the abort can stop it.
                quarantine.narrowTo(staging.addresses());
                inside.lock();
                quarantine.holdFreesAgain();
                return;
            }
        }
    }

    private static boolean tryLock(Lock lock) {
        try {
            return lock.tryLock(LOOK_MILLIS, TimeUnit.MILLISECONDS);
        } catch (InterruptedException e) {
            // The thread is JCCL's own, and has nobody to give way to.
            return false;
        }
    }

    private static boolean hasNoKernel(Gpu gpu, Stream stream) {
        ContextSwitch context = gpu.newContextSwitch();
        try {
            context.enter();
            try {
                return stream.isIdle();
            } finally {
                context.leave();
            }
        } catch (JcclException e) {
            return false;
        }
    }
}
