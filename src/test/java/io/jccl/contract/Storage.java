package io.jccl.contract;

import io.jccl.Communicator;
import io.jccl.DataType;
import io.jccl.Device;
import io.jccl.DeviceBuffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.function.Function;
import java.util.function.Supplier;
import org.bytedeco.javacpp.BytePointer;

/** The kinds of memory that a program can pass. */
enum Storage {
    ALLOCATED,
    /** A primitive array; unsigned types have no such form, and get a heap buffer. */
    ARRAY,
    DIRECT_BUFFER,
    HEAP_BUFFER,
    POINTER,
    /** A raw address on the communicator's device. */
    ADDRESS,
    /** A direct {@code IntBuffer} or the like; types that have no such form get a direct byte buffer. */
    TYPED_BUFFER;

    /** A buffer, what wraps its memory anew, and what frees that memory. */
    record Made(DeviceBuffer buffer, Supplier<DeviceBuffer> wrapAgain, Runnable free) {}

    /** Where native addresses are refused, the kinds that need one assert that, and then give allocated memory. */
    Made make(Communicator team, DataType type, int count) {
        if (Addresses.REFUSED && (this == POINTER || this == ADDRESS)) {
            Made instead = ALLOCATED.make(team, type, count);
            Addresses.assertNoneIsGiven(instead.buffer());
            Addresses.assertNoneIsTaken(type, count, team.device());
            return instead;
        }
        int bytes = count * type.bytes();
        return switch (this) {
            case ALLOCATED -> {
                DeviceBuffer owner = team.allocate(type, count);
                yield new Made(owner, () -> Addresses.REFUSED ? viewOf(owner) : atAddressOf(owner), owner::close);
            }
            case ARRAY -> wrapped(array(type, count));
            case DIRECT_BUFFER -> wrapped(misaligned(ByteBuffer.allocateDirect(bytes + 1), type));
            case HEAP_BUFFER -> wrapped(misaligned(ByteBuffer.allocate(bytes + 1), type));
            case POINTER -> {
                BytePointer pointer = new BytePointer(bytes + 1L);
                Supplier<DeviceBuffer> wrap = () -> DeviceBuffer.wrap(pointer, type, count, Device.HOST);
                yield new Made(wrap.get(), wrap, pointer::close);
            }
            case ADDRESS -> {
                DeviceBuffer owner = team.allocate(type, count);
                yield new Made(atAddressOf(owner), () -> owner, owner::close);
            }
            case TYPED_BUFFER -> {
                ByteBuffer direct = ByteBuffer.allocateDirect(bytes).order(ByteOrder.nativeOrder());
                DeviceBuffer typed = typed(direct, type);
                yield new Made(typed, () -> DeviceBuffer.wrap(direct, type), typed::close);
            }
        };
    }

    private static Made wrapped(Supplier<DeviceBuffer> wrap) {
        DeviceBuffer buffer = wrap.get();
        return new Made(buffer, wrap, buffer::close);
    }

    private static DeviceBuffer atAddressOf(DeviceBuffer owner) {
        return DeviceBuffer.wrap(owner.address(), owner.type(), owner.count(), owner.device());
    }

    private static DeviceBuffer viewOf(DeviceBuffer buffer) {
        return DeviceBuffer.wrap(buffer.asByteBuffer(), buffer.type());
    }

    private static Supplier<DeviceBuffer> array(DataType type, int count) {
        return switch (type) {
            case INT8 -> wrapping(new byte[count], DeviceBuffer::wrap);
            case INT32 -> wrapping(new int[count], DeviceBuffer::wrap);
            case INT64 -> wrapping(new long[count], DeviceBuffer::wrap);
            case FLOAT16, BFLOAT16 -> wrapping(new short[count], array -> DeviceBuffer.wrap(array, type));
            case FLOAT32 -> wrapping(new float[count], DeviceBuffer::wrap);
            case FLOAT64 -> wrapping(new double[count], DeviceBuffer::wrap);
            case UINT8, UINT32, UINT64 ->
                wrapping(new byte[count * type.bytes()], array -> DeviceBuffer.wrap(Elements.view(array), type));
        };
    }

    private static <T> Supplier<DeviceBuffer> wrapping(T array, Function<T, DeviceBuffer> wrap) {
        return () -> wrap.apply(array);
    }

    private static DeviceBuffer typed(ByteBuffer direct, DataType type) {
        return switch (type) {
            case INT32 -> DeviceBuffer.wrap(direct.asIntBuffer());
            case INT64 -> DeviceBuffer.wrap(direct.asLongBuffer());
            case FLOAT32 -> DeviceBuffer.wrap(direct.asFloatBuffer());
            case FLOAT64 -> DeviceBuffer.wrap(direct.asDoubleBuffer());
            default -> DeviceBuffer.wrap(direct, type);
        };
    }

    private static Supplier<DeviceBuffer> misaligned(ByteBuffer bytes, DataType type) {
        return () -> DeviceBuffer.wrap(bytes.order(ByteOrder.nativeOrder()).position(1), type);
    }
}
