package io.jccl.internal.communicator;

import io.jccl.AsyncCollectives;
import io.jccl.Work;
import io.jccl.internal.spi.Misuse;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** What {@code async()} and {@code async(stream)} return. */
final class AsyncIssuer extends AsyncCalls {
    private final IssueLock lock;
    private final CallRunner.Submitter submitter;

    AsyncIssuer(Members members, CallQueue queue, CallRunner.Submitter submitter) {
        super(members, queue);
        this.submitter = submitter;
        lock = queue.lock;
    }

    @Override
    Work issue(Request request) {
        lock.enter(request.kind.method());
        try {
            Groups.refuseLoneSelfTransfer(request);
            submitter.check(request);
            return submitter.submit(new Request[] {request});
        } finally {
            lock.leave();
        }
    }

    @Override
    public Work group(Consumer<AsyncCollectives> body) {
        Recording recording = newRecording();
        lock.enter("group");
        try {
            lock.setInGroupBody(true);
            try {
                recording.group(body);
            } finally {
                recording.over = true;
                lock.setInGroupBody(false);
            }
            return submit(recording);
        } finally {
            lock.leave();
        }
    }

    private Recording newRecording() {
        try {
            return new Recording();
        } catch (OutOfMemoryError e) {
            throw queue.fail(e);
        }
    }

    private Work submit(Recording recording) {
        try {
            Work work = submitter.submit(Groups.arrange(recording.requests));
            recording.issued = work;
            return work;
        } catch (OutOfMemoryError e) {
            throw queue.fail(e);
        }
    }

    /** What a group's body is given. It is also the work of each call in the body, since all finish together. */
    private final class Recording extends AsyncCalls implements Work {
        final List<Request> requests = new ArrayList<>();
        volatile boolean over;
        volatile @Nullable Work issued;

        Recording() {
            super(AsyncIssuer.this.members, AsyncIssuer.this.queue);
        }

        @Override
        Work issue(Request request) {
            requireInBody(request.kind.method());
            submitter.check(request);
            requests.add(request);
            return this;
        }

        /** A group within a group is part of it, unless its own body throws. */
        @Override
        public Work group(Consumer<AsyncCollectives> body) {
            Misuse.requireNonNull("group", "body", body, "a function that makes the group's calls");
            requireInBody("group");
            int before = requests.size();
            boolean returned = false;
            try {
                body.accept(this);
                returned = true;
            } finally {
                while (!returned && requests.size() > before) {
                    requests.remove(requests.size() - 1);
                }
            }
            return this;
        }

        @Override
        public void await() {
            issued("await").await();
        }

        @Override
        public boolean tryAwait(Duration limit) {
            return issued("tryAwait").tryAwait(limit);
        }

        @Override
        public CompletableFuture<Void> toFuture() {
            return issued("toFuture").toFuture();
        }

        @Override
        public boolean isDone() {
            Work work = issued;
            return work != null && work.isDone();
        }

        private Work issued(String method) {
            lock.refuseInGroupBody(method);
            Work work = issued;
            if (work == null) {
                throw new IllegalStateException(
                        method + ": this call's group has not been issued; its body threw, or has not returned");
            }
            return work;
        }

        private void requireInBody(String method) {
            if (over || !lock.isInGroupBody()) {
                throw new IllegalStateException(
                        method + ": a group takes calls only inside its body, on the body's thread");
            }
        }
    }
}
