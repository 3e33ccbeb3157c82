package io.jccl.contract;

import io.jccl.Communicator;
import io.jccl.DataType;
import io.jccl.DeviceBuffer;
import java.util.Arrays;

/** Memory between two fences that no call may touch, with an image of what all of it should hold. */
final class Fenced implements AutoCloseable {
    private static final byte UNTOUCHED = 0x5a;

    private final DataType type;
    private final int fence;
    private final Storage.Made memory;
    private final byte[] image;

    /** Takes the elements in each fence, which also decide the alignment of what lies between. */
    Fenced(Communicator team, Storage storage, DataType type, int count, int fence) {
        this.type = type;
        this.fence = fence;
        memory = storage.make(team, type, count + 2 * fence);
        image = new byte[(count + 2 * fence) * type.bytes()];
        Arrays.fill(image, UNTOUCHED);
    }

    DeviceBuffer slice(int first, int count) {
        return memory.buffer().slice((long) fence + first, count);
    }

    /** The same elements, through a buffer that shares nothing else with {@link #slice}'s. */
    DeviceBuffer alias(int first, int count) {
        return memory.wrapAgain().get().slice((long) fence + first, count);
    }

    void setImage(int first, byte[] elements) {
        System.arraycopy(elements, 0, image, (fence + first) * type.bytes(), elements.length);
    }

    void loadImage() {
        memory.buffer().copyFrom(Elements.view(image));
    }

    /** Fails unless every element is the image's, or within that fraction of it. */
    void assertImage(String name, double tolerance) {
        byte[] actual = new byte[image.length];
        memory.buffer().copyTo(Elements.view(actual));
        int first = Arrays.mismatch(actual, image);
        for (int i = first / type.bytes(); first >= 0 && i < image.length / type.bytes(); i++) {
            if (Elements.bits(type, actual, i) != Elements.bits(type, image, i) && !isNear(actual, i, tolerance)) {
                throw new AssertionError(name + "[" + (i - fence) + "] is " + Elements.describe(type, actual, i)
                        + ", not " + Elements.describe(type, image, i));
            }
        }
    }

    @Override
    public void close() {
        memory.free().run();
    }

    private boolean isNear(byte[] actual, int index, double tolerance) {
        double expected = Elements.value(type, image, index);
        return Math.abs(Elements.value(type, actual, index) - expected) < tolerance * Math.abs(expected);
    }
}
