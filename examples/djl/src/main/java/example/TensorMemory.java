package example;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDScope;
import io.jccl.DataType;
import io.jccl.DeviceBuffer;

/**
 * Gives JCCL a tensor's own memory. Where DJL cannot hand that out, {@code toByteBuffer(true)} silently returns a copy,
 * and what a collective wrote there would be lost. These methods throw {@link IllegalArgumentException} instead.
 *
 * <p>The buffers own nothing. Each is valid until its tensor is closed or gets other memory.
 */
final class TensorMemory {
    private TensorMemory() {}

    /** Wraps a tensor. A refusal starts with {@code what}. */
    static DeviceBuffer of(String what, NDArray tensor) {
        if (!tensor.getDevice().equals(ai.djl.Device.cpu())) {
            throw refusal(what, "is on " + tensor.getDevice() + ", so DJL would hand out a copy; train on the CPU");
        }
        if (tensor.isSparse()) {
            throw refusal(what, "is sparse, so DJL would hand out a copy; use a dense tensor");
        }
        DataType type = typeOf(what, tensor);
        long bytes = tensor.size() * type.bytes();
        if (bytes > Integer.MAX_VALUE) {
            throw refusal(what, "has " + bytes + " bytes, and DJL cannot hand out 2 GiB or more; split the parameter");
        }
        // DJL does not say whether a tensor is contiguous. But each copy lives until the scope ends, so two copies have
        // different addresses.
        try (NDScope scope = new NDScope()) {
            scope.suppressNotUsedWarning();
            DeviceBuffer memory = DeviceBuffer.wrap(tensor.toByteBuffer(true), type);
            DeviceBuffer again = DeviceBuffer.wrap(tensor.toByteBuffer(true), type);
            if (memory.address() != again.address()) {
                throw refusal(what, "is not contiguous, so DJL would hand out a copy; make the parameter contiguous");
            }
            return memory;
        }
    }

    /** Wraps the gradient of a parameter's tensor, which keeps that memory alive. */
    static DeviceBuffer ofGradient(String parameter, NDArray weights) {
        String what = "the gradient of " + parameter;
        // Where there is no gradient, DJL returns new zeros each time.
        try (NDArray gradient = weights.getGradient();
                NDArray again = weights.getGradient()) {
            DeviceBuffer memory = of(what, gradient);
            if (memory.address() != of(what, again).address()) {
                throw refusal(what, "does not exist, as no backward pass has reached it; freeze unused parameters");
            }
            return memory;
        }
    }

    private static DataType typeOf(String what, NDArray tensor) {
        return switch (tensor.getDataType()) {
            case FLOAT16 -> DataType.FLOAT16;
            case BFLOAT16 -> DataType.BFLOAT16;
            case FLOAT32 -> DataType.FLOAT32;
            case FLOAT64 -> DataType.FLOAT64;
            default -> throw refusal(what, "holds " + tensor.getDataType() + "; use a floating type");
        };
    }

    private static IllegalArgumentException refusal(String what, String why) {
        return new IllegalArgumentException(what + " " + why);
    }
}
