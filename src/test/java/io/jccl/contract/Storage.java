package io.jccl.contract;

import io.jccl.Communicator;
import io.jccl.DataType;
import io.jccl.Device;
import io.jccl.DeviceBuffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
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
    ADDRESS;

    /** A buffer, and what frees its memory. */
    record Made(DeviceBuffer buffer, Runnable free) {}

    Made make(Communicator team, DataType type, int count) {
        int bytes = count * type.bytes();
        return switch (this) {
            case ALLOCATED -> owning(team.allocate(type, count));
            case ARRAY -> owning(array(type, count));
            case DIRECT_BUFFER -> owning(misaligned(ByteBuffer.allocateDirect(bytes + 1), type));
            case HEAP_BUFFER -> owning(misaligned(ByteBuffer.allocate(bytes + 1), type));
            case POINTER -> {
                BytePointer pointer = new BytePointer(bytes + 1L);
                yield new Made(DeviceBuffer.wrap(pointer, type, count, Device.HOST), pointer::close);
            }
            case ADDRESS -> {
                DeviceBuffer owner = team.allocate(type, count);
                yield new Made(DeviceBuffer.wrap(owner.address(), type, count, team.device()), owner::close);
            }
        };
    }

    private static Made owning(DeviceBuffer buffer) {
        return new Made(buffer, buffer::close);
    }

    private static DeviceBuffer array(DataType type, int count) {
        return switch (type) {
            case INT8 -> DeviceBuffer.wrap(new byte[count]);
            case INT32 -> DeviceBuffer.wrap(new int[count]);
            case INT64 -> DeviceBuffer.wrap(new long[count]);
            case FLOAT16, BFLOAT16 -> DeviceBuffer.wrap(new short[count], type);
            case FLOAT32 -> DeviceBuffer.wrap(new float[count]);
            case FLOAT64 -> DeviceBuffer.wrap(new double[count]);
            case UINT8, UINT32, UINT64 -> DeviceBuffer.wrap(Elements.view(new byte[count * type.bytes()]), type);
        };
    }

    private static DeviceBuffer misaligned(ByteBuffer bytes, DataType type) {
        return DeviceBuffer.wrap(bytes.order(ByteOrder.nativeOrder()).position(1), type);
    }
}
