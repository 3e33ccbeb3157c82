package io.jccl.internal.communicator;

import io.jccl.AsyncCollectives;
import io.jccl.Work;
import io.jccl.internal.spi.Misuse;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** What {@code async()} and {@code async(stream)} return. */
final class AsyncIssuer extends AsyncCalls {
    private final OptionalLong stream;

    AsyncIssuer(Parts parts, OptionalLong stream) {
        super(parts);
        this.stream = stream;
    }

    @Override
    Work issue(Request request) {
        parts.guard().enter(request.kind.method());
        try {
            Groups.refuseLoneSelfTransfer(request);
            checkDevice(request);
            return parts.dispatcher().submit(new Request[] {request}, stream);
        } finally {
            parts.guard().leave();
        }
    }

    @Override
    public Work group(Consumer<AsyncCollectives> body) {
        Recording recording = new Recording();
        parts.guard().enter("group");
        try {
            parts.guard().setInGroupBody(true);
            try {
                recording.group(body);
            } finally {
                recording.over = true;
                parts.guard().setInGroupBody(false);
            }
            Work work = parts.dispatcher().submit(Groups.arrange(recording.requests), stream);
            recording.issued = work;
            return work;
        } finally {
            parts.guard().leave();
        }
    }

    private void checkDevice(Request request) {
        if (stream.isPresent()) {
            request.requireGpuBuffers();
        }
    }

    /** What a group's body is given. It is also the work of each call in the body, since all finish together. */
    private final class Recording extends AsyncCalls implements Work {
        final List<Request> requests = new ArrayList<>();
        volatile boolean over;
        volatile @Nullable Work issued;

        Recording() {
            super(AsyncIssuer.this.parts);
        }

        @Override
        Work issue(Request request) {
            requireInBody(request.kind.method());
            checkDevice(request);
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
                if (!returned) {
                    requests.subList(before, requests.size()).clear();
                }
            }
            return this;
        }

        @Override
        public void await() {
            parts.guard().refuseInGroupBody("await");
            Work work = issued;
            if (work == null) {
                throw new IllegalStateException(
                        "await: this call's group has not been issued; its body threw, or has not returned");
            }
            work.await();
        }

        @Override
        public boolean isDone() {
            Work work = issued;
            return work != null && work.isDone();
        }

        private void requireInBody(String method) {
            if (over || !parts.guard().isInGroupBody()) {
                throw new IllegalStateException(
                        method + ": a group takes calls only inside its body, on the body's thread");
            }
        }
    }
}
