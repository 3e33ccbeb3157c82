package io.jccl.internal.host.messages;

import java.util.List;

/** One rank's links to all ranks of a mailbox, itself included. */
public interface LinkSet {
    int rank();

    /** In rank order. */
    List<FrameLink> all();

    /** This rank's. It must not be used after {@link #unmap}. */
    Bell doorbell();

    /** Takes the links' memory back from the transport. What is on its way to a rank that has left can never be freed. */
    void close();

    /** No thread may be using a link or the doorbell. */
    void unmap();
}
