package io.jccl.internal.spi;

import io.jccl.internal.os.Memory;
import io.jccl.internal.os.Region;
import java.nio.ByteBuffer;

/** Memory that a back end allocated. It may outlive that back end. */
public interface Allocation {
    Region region();

    /** Views part of host memory. The view stays harmless after {@link #free}. */
    default ByteBuffer view(long address, int bytes) {
        return Memory.view(address, bytes);
    }

    /** Notes that the program knows the address, and so may have queued GPU work on the memory when it is freed. */
    default void expose() {}

    /** Called once, when nothing uses the memory. */
    void free();
}
