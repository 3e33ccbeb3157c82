package io.jccl.internal.bootstrap.settings;

import io.jccl.BackendKind;
import io.jccl.store.Store;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** What the program's {@code Options} say. Null, or -1, leaves a choice to the settings and the launcher. */
public record Choices(
        @Nullable BackendKind backend,
        @Nullable Duration timeout,
        int device,
        @Nullable String initMethod,
        int rank,
        int size,
        @Nullable Store store,
        @Nullable Object mpiCommunicator) {
    /** No choice made. */
    public static final Choices NONE = new Choices(null, null, -1, null, -1, -1, null, null);
}
