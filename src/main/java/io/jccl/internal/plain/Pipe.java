package io.jccl.internal.plain;

import io.jccl.internal.os.Region;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A ring of packets from one rank to another. It has one writer and one reader at a time, and neither waits. */
final class Pipe {
    private final @Nullable Packet[] packets;
    private volatile long written;
    private volatile long taken;

    Pipe(int capacity) {
        packets = new Packet[capacity];
    }

    boolean isFull() {
        return written - taken == packets.length;
    }

    /** Adds a packet with as much of those bytes as fits, and returns how much that is. The pipe must not be full. */
    @SuppressWarnings("NonAtomicVolatileUpdate") // There is one writer.
    int write(int code, long count, Region source, long offset, long available) {
        int slot = (int) (written % packets.length);
        Packet packet = packets[slot];
        if (packet == null) {
            packet = new Packet();
            packets[slot] = packet;
        }
        packet.code = code;
        packet.count = count;
        int length = packet.fill(source, offset, available);
        written++;
        return length;
    }

    long written() {
        return written;
    }

    boolean isEmpty() {
        return written == taken;
    }

    /** The pipe must not be empty. */
    Packet first() {
        return Objects.requireNonNull(packets[(int) (taken % packets.length)]);
    }

    @SuppressWarnings("NonAtomicVolatileUpdate") // There is one reader.
    void removeFirst() {
        taken++;
    }
}
