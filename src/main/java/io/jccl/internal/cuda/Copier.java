package io.jccl.internal.cuda;

import static org.bytedeco.cuda.global.cudart.cudaMemcpyAsync;
import static org.bytedeco.cuda.global.cudart.cudaMemcpyDefault;
import static org.bytedeco.cuda.global.cudart.cudaMemsetAsync;

import io.jccl.internal.os.Region;

/**
 * Copies to and from one GPU, on a stream that holds nothing else, so that a copy never waits behind a collective. Host
 * data passes through two pinned chunks: the CPU works on one while the GPU works on the other. Each copy waits for its end, and the GPU must be current.
 */
final class Copier {
    static final int CHUNK_BYTES = 2 << 20;

    private final Stream stream = Stream.create();
    private final Event[] moved = {new Event(), new Event()};
    private final Address from = new Address();
    private final Address to = new Address();
    private final long pinned;

    /** Borrows two chunks of pinned memory. */
    Copier(long pinned) {
        this.pinned = pinned;
    }

    void copy(long source, long target, long bytes) {
        enqueue(source, target, bytes);
        stream.synchronize();
    }

    void zero(long address, long bytes) {
        Cuda.check(cudaMemsetAsync(to.at(address), 0, bytes, stream.handle()), "cudaMemsetAsync");
        stream.synchronize();
    }

    void destroy() {
        moved[0].destroy();
        moved[1].destroy();
        stream.destroy();
    }

    void upload(Region source, long target) {
        for (long done = 0; done < source.bytes(); done += CHUNK_BYTES) {
            long bytes = Math.min(CHUNK_BYTES, source.bytes() - done);
            eventAt(done).synchronize();
            source.read(done, chunkAt(done), bytes);
            enqueue(chunkAt(done), target + done, bytes);
            eventAt(done).record(stream);
        }
        stream.synchronize();
    }

    void download(long source, Region target) {
        for (long ahead = 0; ahead - CHUNK_BYTES < target.bytes(); ahead += CHUNK_BYTES) {
            if (ahead < target.bytes()) {
                enqueue(source + ahead, chunkAt(ahead), Math.min(CHUNK_BYTES, target.bytes() - ahead));
                eventAt(ahead).record(stream);
            }
            long done = ahead - CHUNK_BYTES;
            if (done >= 0) {
                eventAt(done).synchronize();
                target.write(done, chunkAt(done), Math.min(CHUNK_BYTES, target.bytes() - done));
            }
        }
    }

    private long chunkAt(long offset) {
        return pinned + offset % (2L * CHUNK_BYTES);
    }

    private Event eventAt(long offset) {
        return moved[(int) (offset / CHUNK_BYTES % 2)];
    }

    private void enqueue(long source, long target, long bytes) {
        Cuda.check(
                cudaMemcpyAsync(to.at(target), from.at(source), bytes, cudaMemcpyDefault, stream.handle()),
                "cudaMemcpyAsync");
    }
}
