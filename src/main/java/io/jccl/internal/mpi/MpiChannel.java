package io.jccl.internal.mpi;

import io.jccl.JcclException;
import io.jccl.internal.os.Backoff;
import io.jccl.internal.spi.Deadline;
import java.util.BitSet;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;

/**
 * JCCL's duplicate of an MPI communicator. Start-up and all the communicators of a job share it; each of those receives
 * on tags of its own, so a split needs no MPI call. It is freed when its last user lets go.
 */
public final class MpiChannel {
    /** Every MPI has at least 32,768 tags. */
    private static final int MAX_PORTS = 32_768 / MpiPort.TAGS;

    private final ProgressEngine progress;
    private final String description;
    private final int rank;
    private final int size;
    private final BitSet ports = new BitSet();
    private final Mpi.Comm comm;
    private int nextPort;
    private int users = 1;
    private volatile boolean usable;

    MpiChannel(ProgressEngine progress, String description, Mpi.Comm parent, Deadline deadline) {
        this.progress = progress;
        this.description = description;
        rank = parent.rank();
        size = parent.size();
        AtomicReference<Mpi.Comm> duplicate = new AtomicReference<>();
        await(
                progress.queue(new QueuedRequest(() -> false, () -> {
                    Mpi.Duplicate started = parent.startDuplicate();
                    duplicate.set(started.comm());
                    return started.request();
                })),
                deadline);
        comm = Objects.requireNonNull(duplicate.get());
        progress.queueCall(comm::returnErrors);
        usable = true;
    }

    public int rank() {
        return rank;
    }

    public int size() {
        return size;
    }

    /** Which binding and library this runs on, for people. */
    public String description() {
        return description;
    }

    /** Reserves tags for a new communicator. Numbers go round, so that a message nobody received stays unmatched. */
    public synchronized MpiPort openPort() {
        int port = ports.nextClearBit(nextPort) < MAX_PORTS ? ports.nextClearBit(nextPort) : ports.nextClearBit(0);
        if (port >= MAX_PORTS) {
            throw new JcclException("this rank has " + MAX_PORTS + " communicators that span machines; close some");
        }
        ports.set(port);
        nextPort = port + 1;
        users++;
        return new MpiPort(this, port);
    }

    /** Lets go of the use that opening the channel began. */
    public void release() {
        synchronized (this) {
            if (--users > 0) {
                return;
            }
        }
        usable = false;
        progress.queueCall(comm::free);
        poll();
    }

    synchronized void reusePort(int port) {
        ports.clear(port);
    }

    QueuedRequest queue(MpiPort port, Function<Mpi.Comm, Mpi.Request> start) {
        return progress.queue(new QueuedRequest(port::isAbandoned, () -> start.apply(comm)));
    }

    void run(Function<Mpi.Comm, Mpi.Request> start, Deadline deadline) {
        await(progress.queue(new QueuedRequest(() -> false, () -> start.apply(comm))), deadline);
    }

    /** Advances every operation of this process, if this thread may call MPI. */
    public void poll() {
        progress.poll(this);
    }

    /** Whether JCCL's own threads may call MPI. */
    public boolean allowsAnyThread() {
        return progress.allowsAnyThread();
    }

    /** Whether any operation of this process is unfinished. */
    public boolean isBusy() {
        return progress.isBusy();
    }

    /** Whether a thread that is not itself using MPI should poll. Unless MPI is thread-safe, another may be inside it. */
    public boolean concernsThisThread() {
        return progress.concernsThisThread();
    }

    void poke() {
        if (usable) {
            comm.poke();
        }
    }

    private void await(QueuedRequest operation, Deadline deadline) {
        Backoff backoff = new Backoff();
        for (poll(); !operation.isDone(); poll()) {
            deadline.check();
            backoff.rest();
        }
    }
}
