package io.jccl.internal.host.messages;

import io.jccl.internal.host.shm.CellReader;
import io.jccl.internal.host.shm.CellWriter;
import io.jccl.internal.host.shm.LocalChannel;
import io.jccl.internal.host.shm.Segment;
import io.jccl.internal.host.shm.Tuning;
import io.jccl.internal.os.Region;

/** The link to a rank on this machine, or to this rank itself. A frame is a cell of a {@link LocalChannel}. */
final class LocalLink implements FrameLink {
    private final CellWriter writer;
    private final CellReader reader;
    private final Doorbell peersBell;
    private long written;

    /** Takes local ranks. */
    LocalLink(Segment segment, Tuning tuning, int own, int peer) {
        writer = new CellWriter(new LocalChannel(segment, own, peer, false), tuning);
        reader = new CellReader(new LocalChannel(segment, peer, own, false));
        peersBell = new Doorbell(segment.doorbell(peer));
    }

    @Override
    public int write(int tag, long header, Region payload, long offset, boolean exchanging) {
        int length = writer.fragmentBytes(payload.bytes(), offset, exchanging);
        if (!writer.write(tag, header, payload, offset, length)) {
            return NO_ROOM;
        }
        written++;
        peersBell.ring();
        return length;
    }

    @Override
    public long written() {
        return written;
    }

    @Override
    public long sent() {
        return written;
    }

    @Override
    public boolean hasFrame() {
        return reader.hasArrived();
    }

    @Override
    public int tag() {
        return reader.code();
    }

    @Override
    public long header() {
        return reader.count();
    }

    @Override
    public int copyTo(Region target, long offset) {
        return reader.length() == 0 ? 0 : reader.copyTo(target, offset);
    }

    @Override
    public void finishFrame() {
        reader.finish();
        peersBell.ring();
    }
}
