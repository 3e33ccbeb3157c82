package io.jccl;

/** The type of a buffer's elements. Later releases may add constants. */
public enum DataType {
    /** Signed 8-bit integers. */
    INT8(1),
    /** Unsigned 8-bit integers. */
    UINT8(1),
    /** Signed 32-bit integers. */
    INT32(4),
    /** Unsigned 32-bit integers. */
    UINT32(4),
    /** Signed 64-bit integers. */
    INT64(8),
    /** Unsigned 64-bit integers. */
    UINT64(8),
    /** IEEE 754 half precision. */
    FLOAT16(2),
    /** The upper 16 bits of a {@code float}. */
    BFLOAT16(2),
    /** Java's {@code float}. */
    FLOAT32(4),
    /** Java's {@code double}. */
    FLOAT64(8);

    private final int bytes;

    DataType(int bytes) {
        this.bytes = bytes;
    }

    /** {@return the size of one element in bytes} */
    public int bytes() {
        return bytes;
    }
}
