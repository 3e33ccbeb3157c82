package io.jccl.internal.memory;

import io.jccl.DataType;
import io.jccl.Device;
import io.jccl.DeviceBuffer;
import io.jccl.internal.cuda.GpuMemory;
import io.jccl.internal.os.Memory;
import io.jccl.internal.os.NativeLibrary;
import io.jccl.internal.os.Region;
import io.jccl.internal.spi.Misuse;
import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.bytedeco.javacpp.Pointer;
import org.jspecify.annotations.Nullable;

/** The one kind of {@link DeviceBuffer}: an allocation, a wrapper, or a slice of either. */
public final class DefaultBuffer implements DeviceBuffer {
    private static final String THIS = "this buffer";

    public final Region region;
    public final BufferMemory memory;
    final boolean readOnly;

    private final DataType type;
    private final long count;
    private final Device device;

    /** Of a slice, the buffer that was allocated or wrapped, however many slices lie between. */
    private final @Nullable DefaultBuffer whole;

    private volatile boolean closed;

    public DefaultBuffer(Region region, DataType type, Device device, BufferMemory memory, boolean readOnly) {
        this(region, type, device, memory, readOnly, null);
    }

    private DefaultBuffer(
            Region region,
            DataType type,
            Device device,
            BufferMemory memory,
            boolean readOnly,
            @Nullable DefaultBuffer whole) {
        this.region = region;
        this.type = type;
        this.device = device;
        this.memory = memory;
        this.readOnly = readOnly;
        this.whole = whole;
        count = region.bytes() / type.bytes();
    }

    /** Checks that an argument is an open buffer of ours. */
    public static DefaultBuffer require(String method, String name, @Nullable DeviceBuffer argument) {
        if (!(argument instanceof DefaultBuffer buffer)) {
            throw Misuse.argument(
                    method,
                    name,
                    argument == null ? "null" : "a " + argument.getClass().getName(),
                    "a buffer from allocate or DeviceBuffer.wrap");
        }
        buffer.requireOpen(method, name);
        return buffer;
    }

    /** The size of that many elements, where a caller has chosen the type and count. */
    public static long bytesOf(String method, DataType type, long count) {
        Misuse.requireNonNull(method, "type", type, "a DataType");
        // Far beyond any memory, and low enough that sums of addresses and sizes cannot overflow.
        long most = (1L << 56) / type.bytes();
        if (count < 0 || count > most) {
            throw Misuse.argument(method, "count", count, "from 0 to " + most);
        }
        return count * type.bytes();
    }

    @Override
    public DataType type() {
        return type;
    }

    @Override
    public long count() {
        return count;
    }

    @Override
    public Device device() {
        return device;
    }

    @Override
    public long address() {
        requireAddress("address");
        memory.expose();
        return region.address();
    }

    @Override
    public Pointer pointer() {
        requireAddress("pointer");
        return Views.keeping(memory.lender(), DeviceBuffer.super.pointer());
    }

    @Override
    public DeviceBuffer slice(long offset, long length) {
        requireOpen("slice", THIS);
        if (offset < 0 || length < 0 || length > count - offset) {
            throw new IllegalArgumentException("slice: offset is " + offset + " and count is " + length
                    + "; they must lie within the buffer's " + count + " elements");
        }
        return new DefaultBuffer(
                region.slice(offset * type.bytes(), length * type.bytes()),
                type,
                device,
                memory,
                readOnly,
                whole == null ? this : whole);
    }

    @Override
    public void copyFrom(byte[] source) {
        fillFrom(array("copyFrom", "source", source, DataType.INT8, DataType.UINT8));
    }

    @Override
    public void copyTo(byte[] target) {
        copyInto(array("copyTo", "target", target, DataType.INT8, DataType.UINT8));
    }

    @Override
    public void copyFrom(short[] source) {
        fillFrom(array("copyFrom", "source", source, DataType.FLOAT16, DataType.BFLOAT16));
    }

    @Override
    public void copyTo(short[] target) {
        copyInto(array("copyTo", "target", target, DataType.FLOAT16, DataType.BFLOAT16));
    }

    @Override
    public void copyFrom(int[] source) {
        fillFrom(array("copyFrom", "source", source, DataType.INT32, DataType.UINT32));
    }

    @Override
    public void copyTo(int[] target) {
        copyInto(array("copyTo", "target", target, DataType.INT32, DataType.UINT32));
    }

    @Override
    public void copyFrom(long[] source) {
        fillFrom(array("copyFrom", "source", source, DataType.INT64, DataType.UINT64));
    }

    @Override
    public void copyTo(long[] target) {
        copyInto(array("copyTo", "target", target, DataType.INT64, DataType.UINT64));
    }

    @Override
    public void copyFrom(float[] source) {
        fillFrom(array("copyFrom", "source", source, DataType.FLOAT32, DataType.FLOAT32));
    }

    @Override
    public void copyTo(float[] target) {
        copyInto(array("copyTo", "target", target, DataType.FLOAT32, DataType.FLOAT32));
    }

    @Override
    public void copyFrom(double[] source) {
        fillFrom(array("copyFrom", "source", source, DataType.FLOAT64, DataType.FLOAT64));
    }

    @Override
    public void copyTo(double[] target) {
        copyInto(array("copyTo", "target", target, DataType.FLOAT64, DataType.FLOAT64));
    }

    @Override
    public void copyFrom(ByteBuffer source) {
        copyFrom(Wrappers.of("copyFrom", "source", source, type));
    }

    @Override
    public void copyTo(ByteBuffer target) {
        copyTo(Wrappers.of("copyTo", "target", target, type));
    }

    @Override
    public void copyFrom(DeviceBuffer source) {
        fillFrom(require("copyFrom", "source", source));
    }

    @Override
    public void copyTo(DeviceBuffer target) {
        copyInto(require("copyTo", "target", target));
    }

    @Override
    public ByteBuffer asByteBuffer() {
        if (region.onGpu() || region.array() != null || region.bytes() > Integer.MAX_VALUE) {
            String what = region.onGpu()
                    ? "is on " + device
                    : region.array() != null ? "is a Java array" : "holds " + region.bytes() + " bytes";
            throw new IllegalStateException("asByteBuffer: this buffer " + what
                    + "; only off-heap host memory under 2 GiB has a view. Use copyTo, or a slice");
        }
        retain("asByteBuffer", THIS);
        try {
            memory.expose();
            int bytes = (int) region.bytes();
            if (memory.allocation != null) {
                return memory.allocation.view(region.address(), bytes);
            }
            if (memory.lender() instanceof ByteBuffer lender) {
                return lender.slice((int) (region.address() - Memory.addressOf(lender)), bytes)
                        .order(ByteOrder.nativeOrder());
            }
            NativeLibrary.load();
            return Views.keeping(memory.lender(), Memory.view(region.address(), bytes));
        } finally {
            memory.release();
        }
    }

    @Override
    public void close() {
        closed = true;
        if (whole == null) {
            memory.close();
        }
    }

    @Override
    public String toString() {
        return count + " x " + type + " on " + device;
    }

    /** Keeps the memory until {@code memory.release()}. */
    public void retain(String method, String name) {
        requireOpen(method, name);
        if (!memory.retain()) {
            throw closedError(method, name);
        }
    }

    public void requireWritable(String method, String name) {
        if (readOnly) {
            throw Misuse.argument(method, name, "read-only", "writable");
        }
    }

    private void requireAddress(String method) {
        requireOpen(method, THIS);
        if (region.array() != null) {
            throw new IllegalStateException(method + ": this buffer is a Java array, which has no fixed address");
        }
    }

    private void requireOpen(String method, String name) {
        if (closed || (whole != null && whole.closed) || memory.isClosed()) {
            throw closedError(method, name);
        }
    }

    private IllegalStateException closedError(String method, String name) {
        return new IllegalStateException(method + ": " + name + " (" + this + ") is closed, or the buffer or "
                + "communicator that it came from is; it must be open");
    }

    /** Wraps the array of a copy as this buffer's type, which must be one of the two that such an array can hold. */
    private DefaultBuffer array(String method, String name, Object array, DataType one, DataType other) {
        Misuse.requireNonNull(method, name, array, "an array");
        if (type != one && type != other) {
            throw new IllegalArgumentException(method + ": " + name + " is a "
                    + array.getClass().getSimpleName() + " but this buffer holds " + type + "; copies never convert");
        }
        return Wrappers.ofArray(array, Array.getLength(array), type);
    }

    private void fillFrom(DefaultBuffer source) {
        copy("copyFrom", source, "source", this, THIS);
    }

    private void copyInto(DefaultBuffer target) {
        copy("copyTo", this, THIS, target, "target");
    }

    private static void copy(String method, DefaultBuffer source, String sourceName, DefaultBuffer target, String targetName) {
        if (source.type != target.type || source.count != target.count) {
            throw new IllegalArgumentException(
                    method + ": " + sourceName + " holds " + source.count + " x " + source.type
                            + " and " + targetName + " holds " + target.count + " x " + target.type
                            + "; a copy needs the same count and type");
        }
        target.requireWritable(method, targetName);
        boolean same = source.region.startsAt(target.region, 0);
        if (!same && source.region.overlaps(target.region)) {
            throw new IllegalArgumentException(
                    method + ": " + sourceName + " overlaps " + targetName + "; they must be apart");
        }
        source.retain(method, sourceName);
        try {
            target.retain(method, targetName);
            try {
                source.memory.awaitUses(source.region);
                target.memory.awaitUses(target.region);
                if (!same && source.count > 0) {
                    move(method, source, target);
                }
            } finally {
                target.memory.release();
            }
        } finally {
            source.memory.release();
        }
    }

    private static void move(String method, DefaultBuffer source, DefaultBuffer target) {
        NativeLibrary.load();
        Region from = source.region;
        Region to = target.region;
        if (from.onGpu() || to.onGpu()) {
            boolean exposed = source.memory.isExposed() || target.memory.isExposed();
            GpuMemory.copy(method, from, source.device, to, target.device, exposed);
        } else {
            from.copyTo(0, to, 0, from.bytes());
        }
    }
}
