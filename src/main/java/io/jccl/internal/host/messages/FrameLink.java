package io.jccl.internal.host.messages;

import io.jccl.internal.os.Region;

/**
 * Carries {@link Frame}s to one rank and from it, each way in order. Nothing here waits. A link to another machine throws a
 * {@link io.jccl.JcclException} once it is broken.
 */
public interface FrameLink {
    int NO_ROOM = -1;

    /**
     * Writes a frame with the payload's next fragment, and returns that fragment's length, or {@link #NO_ROOM}.
     *
     * @param exchanging whether this rank also waits for messages, so that the other is probably sending too
     */
    int write(int tag, long header, Region payload, long offset, boolean exchanging);

    /** How many frames have been written. */
    long written();

    /** How many of those, from the first on, need nothing more from this rank. */
    long sent();

    /** Whether a frame has come. If so, the methods below read it. */
    boolean hasFrame();

    int tag();

    long header();

    /** Copies the frame's fragment, and returns its length. */
    int copyTo(Region target, long offset);

    void finishFrame();
}
