package io.jccl.internal.cuda;

/** A device allocation. Serials count up on each GPU, and a block that is reused gets a new one. */
record Block(long address, long bytes, long serial) {
    boolean contains(long other) {
        return other >= address && other < address + bytes;
    }
}
