package io.jccl.internal.communicator;

import io.jccl.JcclException;
import io.jccl.Work;
import io.jccl.internal.os.Backoff;
import io.jccl.internal.spi.Misuse;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Waiting for several pieces of work, which may belong to different communicators. */
public final class Waits {
    private Waits() {}

    public static void awaitAll(@Nullable List<? extends Work> works) {
        JcclException first = null;
        for (Work work : checked("awaitAll", works)) {
            try {
                work.await();
            } catch (JcclException e) {
                first = first == null ? e : first;
            }
        }
        if (first != null) {
            throw first;
        }
    }

    public static int awaitAny(@Nullable List<? extends Work> works) {
        Work[] all = checked("awaitAny", works);
        if (all.length == 0) {
            throw Misuse.argument("awaitAny", "works", "empty", "one or more");
        }
        for (Backoff backoff = new Backoff(); ; backoff.rest()) {
            // From the back, since work that finishes in order would otherwise overtake the search.
            int done = -1;
            for (int i = all.length - 1; i >= 0; i--) {
                done = all[i].isDone() ? i : done;
            }
            if (done >= 0) {
                all[done].await();
                return done;
            }
            // This answers an interrupt, and refuses work that can never finish, as await does.
            for (Work work : all) {
                if (work.tryAwait(Duration.ZERO)) {
                    break;
                }
            }
        }
    }

    private static Work[] checked(String method, @Nullable List<? extends Work> works) {
        if (works == null) {
            throw Misuse.argument(method, "works", null, "a list or array of Work");
        }
        Work[] copy = works.toArray(new Work[0]);
        for (int i = 0; i < copy.length; i++) {
            if (copy[i] == null) {
                throw Misuse.argument(method, "works[" + i + "]", null, "a Work");
            }
        }
        return copy;
    }
}
