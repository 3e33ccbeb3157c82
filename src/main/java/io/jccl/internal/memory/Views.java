package io.jccl.internal.memory;

import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import org.jspecify.annotations.Nullable;

/** Ties borrowed memory to its views. The collector frees a JavaCPP pointer's memory once the pointer is unreachable. */
final class Views {
    private static final Cleaner CLEANER = Cleaner.create();

    private Views() {}

    /** Keeps the lender, if there is one, reachable for as long as the view is. */
    @SuppressWarnings("ReachabilityFenceUsage") // The action holds the lender, and has nothing else to do.
    static <T> T keeping(@Nullable Object lender, T view) {
        if (lender != null) {
            CLEANER.register(view, () -> Reference.reachabilityFence(lender));
        }
        return view;
    }
}
