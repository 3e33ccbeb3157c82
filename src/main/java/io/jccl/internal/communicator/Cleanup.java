package io.jccl.internal.communicator;

import org.jspecify.annotations.Nullable;

/** Runs every step of a clean-up, and then throws the first failure with the later ones suppressed. */
final class Cleanup {
    private @Nullable RuntimeException first;

    void run(Runnable step) {
        try {
            step.run();
        } catch (RuntimeException e) {
            if (first == null) {
                first = e;
            } else {
                first.addSuppressed(e);
            }
        }
    }

    void throwIfFailed() {
        if (first != null) {
            throw first;
        }
    }
}
