package io.jccl.store;

import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;

/** A call on a thread of its own. */
final class Caller<T> {
    private final CompletableFuture<T> result;
    private Thread thread;

    Caller(Supplier<T> call) {
        result = CompletableFuture.supplyAsync(call, task -> thread = new Thread(null, task, "caller", 256 << 10));
        thread.setDaemon(true);
        thread.start();
    }

    /** Returns once the thread is waiting, somewhere under a method of that name. */
    Caller<T> awaitInside(String method) {
        while (!result.isDone()) {
            var methods = Arrays.stream(thread.getStackTrace())
                    .map(StackTraceElement::getMethodName)
                    .toList();
            if (methods.contains(method) && (methods.contains("awaitReply") || methods.contains("pause"))) {
                break;
            }
            LockSupport.parkNanos(1_000_000);
        }
        return this;
    }

    void interrupt() {
        thread.interrupt();
    }

    T result() {
        return result.join();
    }
}
