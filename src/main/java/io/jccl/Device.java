package io.jccl;

import org.jspecify.annotations.Nullable;

/** Where memory lives: on the host, or on one GPU. */
public final class Device {
    /** The machine's main memory. */
    public static final Device HOST = new Device(-1);

    private final int ordinal;

    private Device(int ordinal) {
        this.ordinal = ordinal;
    }

    /**
     * Names a GPU.
     *
     * @param ordinal its number among the GPUs that this process sees, from 0
     * @return that GPU
     */
    public static Device cuda(int ordinal) {
        if (ordinal < 0) {
            throw new IllegalArgumentException("Device.cuda: ordinal is " + ordinal + "; it must be 0 or more");
        }
        return new Device(ordinal);
    }

    /** {@return whether this is {@link #HOST}} */
    public boolean isHost() {
        return ordinal < 0;
    }

    /** {@return the CUDA ordinal, or -1 for the host} */
    public int ordinal() {
        return ordinal;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Device device && device.ordinal == ordinal;
    }

    @Override
    public int hashCode() {
        return ordinal;
    }

    /** {@return {@code host}, or {@code cuda:} and the ordinal} */
    @Override
    public String toString() {
        return isHost() ? "host" : "cuda:" + ordinal;
    }
}
