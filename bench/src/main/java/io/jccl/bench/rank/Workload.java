package io.jccl.bench.rank;

import org.jspecify.annotations.Nullable;

/** A cell's buffers and its call: {@link #advance} outside the timer, then {@link #run} inside it. */
public final class Workload implements AutoCloseable {
    /** One blocking collective. */
    interface Call {
        void run(int root) throws Exception;
    }

    private final Cell cell;
    private final int ranks;
    private final Call call;
    private final Runnable release;
    private final @Nullable Payload result;
    private final Runnable[] rewrites;
    private int phase;
    private int root;

    /** The payloads are null for GPU memory, which is neither rewritten nor checked. */
    Workload(Cell cell, Library library, @Nullable Payload send, @Nullable Payload recv, Call call, Runnable release) {
        this.cell = cell;
        this.call = call;
        this.release = release;
        ranks = library.size();
        result = cell.operation() == Operation.BROADCAST ? send : recv;
        rewrites = send == null
                ? new Runnable[0]
                : new Runnable[] {send.filler(input(library.rank(), 0)), send.filler(input(library.rank(), 1))};
        // Touching every page now keeps the buffers out of what the calls are seen to add to the process's memory.
        if (send != null && recv != null) {
            rewrites[0].run();
            recv.filler(1).run();
        }
    }

    /**
     * Rewrites the input and moves the root on. Every rank rewrites, even for a broadcast: otherwise the others would
     * count the root's rewriting as waiting.
     */
    public void advance() {
        phase ^= 1;
        root = root + 1 == ranks ? 0 : root + 1;
        if (rewrites.length > 0) {
            rewrites[phase].run();
        }
    }

    public void run() throws Exception {
        call.run(root);
    }

    /** Throws unless the last element of the last call's result is right. */
    public void verify() {
        if (result == null || cell.count(ranks) == 0) {
            return;
        }
        int expected = input(cell.operation() == Operation.BROADCAST ? root : ranks - 1, phase);
        if (cell.operation() == Operation.ALL_REDUCE || cell.operation() == Operation.REDUCE_SCATTER) {
            for (int rank = 0; rank < ranks - 1; rank++) {
                expected += input(rank, phase);
            }
        }
        // Beyond that, 16-bit floats round.
        boolean exact = cell.type().bytes() == Float.BYTES || expected <= 256;
        if (exact && !result.endsWith(expected)) {
            throw new IllegalStateException("the result of " + cell + " does not end with " + expected);
        }
    }

    @Override
    public void close() {
        release.run();
    }

    private static int input(int rank, int phase) {
        return 1 + rank % 4 + phase;
    }
}
