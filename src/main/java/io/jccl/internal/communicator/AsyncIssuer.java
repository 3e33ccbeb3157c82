package io.jccl.internal.communicator;

import io.jccl.AsyncCollectives;
import io.jccl.Work;
import io.jccl.internal.communicator.request.Batch;
import io.jccl.internal.communicator.request.Groups;
import io.jccl.internal.communicator.request.Members;
import io.jccl.internal.communicator.request.Request;
import java.util.function.Consumer;

/** What {@code async()} and {@code async(stream)} return. */
final class AsyncIssuer extends AsyncCalls {
    private final IssueLock lock;
    private final Submitter submitter;

    AsyncIssuer(Members members, CallQueue queue, Submitter submitter) {
        super(members, queue);
        this.submitter = submitter;
        lock = queue.lock;
    }

    @Override
    Work issue(String method, Request... requests) {
        lock.enter(method);
        try {
            Groups.pairSelfTransfers(method, requests);
            for (Request request : requests) {
                submitter.check(request);
            }
            return submitter.submit(new Batch(requests));
        } finally {
            lock.leave();
        }
    }

    @Override
    public Work group(Consumer<AsyncCollectives> body) {
        Recording recording = newRecording();
        lock.enter("group");
        try {
            recording.record(body);
            return submit(recording);
        } finally {
            lock.leave();
        }
    }

    private Recording newRecording() {
        try {
            return new Recording(members, queue, submitter, Recording.GROUP);
        } catch (OutOfMemoryError e) {
            throw queue.fail(e);
        }
    }

    private Work submit(Recording recording) {
        try {
            Work work = submitter.submit(new Batch(recording.arrange()));
            recording.issuedAs(work);
            return work;
        } catch (OutOfMemoryError e) {
            throw queue.fail(e);
        }
    }
}
