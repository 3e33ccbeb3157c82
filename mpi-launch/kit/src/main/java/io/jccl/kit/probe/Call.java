package io.jccl.kit.probe;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.IntSupplier;

/** Native calls that return a status, made on a new thread so that they may never return. */
final class Call {
    /** A call that takes longer than this counts as waiting for something. */
    private static final Duration BRIEF = Duration.ofMillis(1500);

    /** One that takes longer than this counts as hanging. */
    private static final Duration LONG = Duration.ofSeconds(5);

    private final CompletableFuture<Integer> status;

    Call(IntSupplier calls) {
        status = CompletableFuture.supplyAsync(calls::getAsInt, task -> new Thread(task).start());
    }

    Behavior outcome() {
        return returnsWithin(LONG) ? Behavior.returning(status.join()) : Behavior.HANGS;
    }

    /** Tells whether the call waits for {@code release}, which is run in any case. */
    Behavior waitFor(Runnable release) {
        boolean early = returnsWithin(BRIEF);
        release.run();
        Behavior outcome = outcome();
        if (!outcome.equals(Behavior.SUCCEEDS)) {
            return outcome;
        }
        return early ? Behavior.DOES_NOT_WAIT : Behavior.WAITS;
    }

    private boolean returnsWithin(Duration limit) {
        return status.thenApply(returned -> true)
                .completeOnTimeout(false, limit.toMillis(), TimeUnit.MILLISECONDS)
                .join();
    }
}
