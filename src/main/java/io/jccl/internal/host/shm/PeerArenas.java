package io.jccl.internal.host.shm;

import io.jccl.internal.os.Linux;

/**
 * One communicator's windows on the arenas of this machine's ranks. They grow on demand: whole arenas for hundreds of
 * ranks would not fit in the address space.
 */
public final class PeerArenas {
    static final long FIRST_WINDOW_BYTES = 64 << 20;

    private static final long OWN = Long.MAX_VALUE;

    private final long[] bases;
    private final long[] windowBytes;

    public PeerArenas(Arena own, SharedFile[] files) {
        bases = new long[files.length];
        windowBytes = new long[files.length];
        try {
            for (int peer = 0; peer < files.length; peer++) {
                boolean sameProcess = files[peer].name().equals(own.file().name());
                bases[peer] = sameProcess ? own.base() : files[peer].map(FIRST_WINDOW_BYTES);
                windowBytes[peer] = sameProcess ? OWN : FIRST_WINDOW_BYTES;
            }
        } catch (RuntimeException e) {
            close();
            throw e;
        }
    }

    /** Where a local rank's arena starts, mapped up to {@code end}. Earlier answers for that rank become invalid. */
    long base(int peer, long end) {
        if (end > windowBytes[peer]) {
            long grown = Long.highestOneBit(end - 1) * 2;
            bases[peer] = Linux.check(Linux.grow(bases[peer], windowBytes[peer], grown), "map another rank's buffers");
            windowBytes[peer] = grown;
        }
        return bases[peer];
    }

    public void close() {
        for (int peer = 0; peer < bases.length; peer++) {
            if (windowBytes[peer] != 0 && windowBytes[peer] != OWN) {
                Linux.unmap(bases[peer], windowBytes[peer]);
            }
        }
    }
}
