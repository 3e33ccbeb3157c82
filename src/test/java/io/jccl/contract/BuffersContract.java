package io.jccl.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.jccl.Communicator;
import io.jccl.DataType;
import io.jccl.Device;
import io.jccl.DeviceBuffer;
import io.jccl.ReduceOp;
import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.bytedeco.javacpp.FloatPointer;
import org.bytedeco.javacpp.IntPointer;
import org.bytedeco.javacpp.Pointer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Allocating, wrapping, slicing, copying and viewing. */
final class BuffersContract extends Contract {
    @Test
    void newMemoryIsZeroedEvenWhenReused() {
        for (int count : new int[] {0, 1, 1025, 600_000}) {
            filled(count, -1).close();
            try (DeviceBuffer buffer = world.allocate(DataType.INT32, count)) {
                assertThat(buffer.count()).isEqualTo(count);
                assertThat(buffer.type()).isEqualTo(DataType.INT32);
                assertThat(buffer.device()).isEqualTo(world.device());
                assertFilled(buffer, 0);
            }
        }
    }

    @Test
    void everyArrayTypeIsCopiedInNativeOrder() {
        byte[] array = {1, -2, 3, 4, 5, -6, 7, 8};
        ByteBuffer bytes = Elements.view(array);
        for (DataType type : DataType.values()) {
            try (DeviceBuffer buffer = world.allocate(type, 8 / type.bytes())) {
                switch (type) {
                    case INT8, UINT8 ->
                        assertCopies(buffer, bytes, array, new byte[8], buffer::copyFrom, buffer::copyTo);
                    case FLOAT16, BFLOAT16 -> {
                        short[] shorts = new short[4];
                        bytes.asShortBuffer().get(shorts);
                        assertCopies(buffer, bytes, shorts, new short[4], buffer::copyFrom, buffer::copyTo);
                    }
                    case INT32, UINT32 ->
                        assertCopies(
                                buffer,
                                bytes,
                                new int[] {bytes.getInt(0), bytes.getInt(4)},
                                new int[2],
                                buffer::copyFrom,
                                buffer::copyTo);
                    case INT64, UINT64 ->
                        assertCopies(
                                buffer,
                                bytes,
                                new long[] {bytes.getLong(0)},
                                new long[1],
                                buffer::copyFrom,
                                buffer::copyTo);
                    case FLOAT32 ->
                        assertCopies(
                                buffer,
                                bytes,
                                new float[] {bytes.getFloat(0), bytes.getFloat(4)},
                                new float[2],
                                buffer::copyFrom,
                                buffer::copyTo);
                    case FLOAT64 ->
                        assertCopies(
                                buffer,
                                bytes,
                                new double[] {bytes.getDouble(0)},
                                new double[1],
                                buffer::copyFrom,
                                buffer::copyTo);
                }
            }
        }
    }

    @Test
    void everyKindOfMemoryIsCopiedToEveryOther() {
        byte[] bytes = new Tiles(DataType.INT64, ReduceOp.SUM, 1, 0).of(0, 0, 300);
        for (Storage from : Storage.values()) {
            for (Storage to : Storage.values()) {
                try (Fenced source = new Fenced(world, from, DataType.INT64, 300, 1);
                        Fenced target = new Fenced(world, to, DataType.INT64, 300, 2)) {
                    source.setImage(0, bytes);
                    source.loadImage();
                    target.loadImage();
                    source.slice(0, 100).copyTo(target.slice(0, 100));
                    target.slice(100, 200).copyFrom(source.slice(100, 200));
                    target.setImage(0, bytes);
                    target.assertImage(from + " to " + to, 0);
                }
            }
        }
    }

    /** Only the first rank does this, since no other takes part. */
    @Test
    @Tag(THOROUGH)
    void longCopiesCrossTheirChunks() {
        Tiles tiles = new Tiles(DataType.INT8, ReduceOp.SUM, 1, 0);
        for (int boundary = 1 << 19; boundary <= 8 << 20 && rank == 0; boundary *= 2) {
            for (int count = boundary - 1; count <= boundary + 1; count++) {
                try (Fenced memory = new Fenced(world, Storage.ALLOCATED, DataType.INT8, count, 0)) {
                    memory.setImage(0, tiles.of(0, count, count));
                    memory.loadImage();
                    memory.assertImage(count + " bytes", 0);
                }
            }
        }
    }

    @Test
    void aPointerIsUsedFromItsPosition() {
        if (Addresses.REFUSED) {
            Addresses.assertNoneIsTaken(DataType.FLOAT32, 3, Device.HOST);
            return;
        }
        try (FloatPointer pointer = new FloatPointer(1, 1, 1, 1, 1, 1, 1, 1, 1)) {
            pointer.put(4, rank + 2);
            world.allReduce(DeviceBuffer.wrap(pointer.position(4), DataType.FLOAT32, 3, Device.HOST), ReduceOp.SUM);
            float[] values = new float[9];
            pointer.position(0).get(values);
            assertThat(values).containsExactly(1, 1, 1, 1, triangle() + size, size, size, 1, 1);
        }
    }

    @Test
    void aBuffersPointerBorrowsItsMemory() {
        try (DeviceBuffer buffer = filled(10, 7)) {
            if (Addresses.REFUSED) {
                Addresses.assertNoneIsGiven(buffer.slice(2, 5));
                return;
            }
            Pointer pointer = buffer.slice(2, 5).pointer();
            assertThat(pointer.address()).isEqualTo(buffer.address() + 8);
            assertThat(new long[] {pointer.position(), pointer.limit(), pointer.capacity()})
                    .containsExactly(0, 20, 20);
            DeviceBuffer.wrap(pointer.getPointer(4), DataType.INT32, 4, world.device())
                    .copyFrom(new int[] {1, 2, 3, 4});
            pointer.close();
            assertThat(ints(buffer)).containsExactly(7, 7, 7, 1, 2, 3, 4, 7, 7, 7);
        }
    }

    @Test
    void aByteBufferIsUsedFromItsPositionToItsLimit() {
        for (ByteBuffer bytes : List.of(
                ByteBuffer.allocateDirect(36),
                ByteBuffer.allocate(36),
                ByteBuffer.allocate(41).slice(5, 36))) {
            FloatBuffer floats = bytes.order(ByteOrder.nativeOrder()).asFloatBuffer();
            floats.put(0, new float[] {1, 1, 1, 1, rank + 2, 1, 1, 1, 1});
            DeviceBuffer part = DeviceBuffer.wrap(bytes.position(16).limit(28), DataType.FLOAT32);
            world.allReduce(part, ReduceOp.SUM);
            float[] values = new float[9];
            floats.get(0, values);
            assertThat(values).containsExactly(1, 1, 1, 1, triangle() + size, size, size, 1, 1);
            assertThat(bytes.position()).isEqualTo(16);
            assertThat(bytes.limit()).isEqualTo(28);
        }
    }

    @Test
    void aTypedBufferIsUsedFromItsPositionToItsLimit() {
        ByteBuffer direct =
                ByteBuffer.allocateDirect(80).order(ByteOrder.nativeOrder()).position(8);
        for (IntBuffer ints :
                List.of(direct.asIntBuffer(), IntBuffer.allocate(9).slice(2, 7))) {
            ints.put(0, new int[] {1, 1, rank + 1, 1, 1}).position(2).limit(4);
            assertSums(DeviceBuffer.wrap(ints), DataType.INT32, ints, ints::get);
        }
        for (LongBuffer longs :
                List.of(direct.asLongBuffer(), LongBuffer.allocate(9).slice(2, 7))) {
            longs.put(0, new long[] {1, 1, rank + 1, 1, 1}).position(2).limit(4);
            assertSums(DeviceBuffer.wrap(longs), DataType.INT64, longs, longs::get);
        }
        for (FloatBuffer floats :
                List.of(direct.asFloatBuffer(), FloatBuffer.allocate(9).slice(2, 7))) {
            floats.put(0, new float[] {1, 1, rank + 1, 1, 1}).position(2).limit(4);
            assertSums(DeviceBuffer.wrap(floats), DataType.FLOAT32, floats, floats::get);
        }
        for (DoubleBuffer doubles :
                List.of(direct.asDoubleBuffer(), DoubleBuffer.allocate(9).slice(2, 7))) {
            doubles.put(0, new double[] {1, 1, rank + 1, 1, 1}).position(2).limit(4);
            assertSums(DeviceBuffer.wrap(doubles), DataType.FLOAT64, doubles, doubles::get);
        }
    }

    @Test
    void aBufferThatWasFilledAndNotRewoundIsRefused() {
        for (ByteBuffer bytes : List.of(ByteBuffer.allocateDirect(8), ByteBuffer.allocate(8))) {
            bytes.order(ByteOrder.nativeOrder()).putLong(1);
            assertNeedsRewind("wrap: buffer", 8, () -> DeviceBuffer.wrap(bytes, DataType.INT64));
            assertNeedsRewind(
                    "copyFrom: source", 8, () -> DeviceBuffer.wrap(new long[1]).copyFrom(bytes));
            assertNeedsRewind(
                    "copyTo: target", 8, () -> DeviceBuffer.wrap(new long[1]).copyTo(bytes));
            assertThat(DeviceBuffer.wrap(bytes.slice(), DataType.INT8).count()).isZero();
            assertThat(DeviceBuffer.wrap(bytes.rewind(), DataType.INT64).count())
                    .isOne();
            assertThat(DeviceBuffer.wrap(bytes.position(4).limit(4), DataType.INT8)
                            .count())
                    .isZero();
        }
        assertNeedsRewind(
                "wrap: buffer", 1, () -> DeviceBuffer.wrap(IntBuffer.allocate(1).put(1)));
        assertNeedsRewind(
                "wrap: buffer",
                1,
                () -> DeviceBuffer.wrap(LongBuffer.allocate(1).put(1)));
        assertNeedsRewind(
                "wrap: buffer",
                1,
                () -> DeviceBuffer.wrap(FloatBuffer.allocate(1).put(1)));
        assertNeedsRewind(
                "wrap: buffer",
                1,
                () -> DeviceBuffer.wrap(DoubleBuffer.allocate(1).put(1)));
        assertThat(DeviceBuffer.wrap(DoubleBuffer.allocate(0)).count()).isZero();
    }

    @Test
    void aReadOnlyTypedBufferIsSentAndViewedButNeverWritten() {
        IntBuffer ints =
                ByteBuffer.allocateDirect(12).order(ByteOrder.nativeOrder()).asIntBuffer();
        DeviceBuffer send = DeviceBuffer.wrap(ints.put(2, rank + 1).position(1).asReadOnlyBuffer());
        int[] result = new int[2];
        world.allReduce(send, DeviceBuffer.wrap(result), ReduceOp.SUM);
        assertThat(result).containsExactly(0, triangle());
        if (Addresses.COMPARED) {
            ByteBuffer view = send.slice(1, 1).asByteBuffer();
            assertThat(view.getInt(0)).isEqualTo(rank + 1);
            assertThat(view.isReadOnly()).isTrue();
        } else {
            Addresses.assertRefused("asByteBuffer of a typed buffer, before Java 21", send::asByteBuffer);
        }
        assertThatIllegalArgumentException()
                .isThrownBy(() -> send.copyFrom(result))
                .withMessageContaining("read-only");
    }

    @Test
    void readOnlyMemoryCanBeSent() {
        for (ByteBuffer bytes : List.of(ByteBuffer.allocateDirect(4), ByteBuffer.allocate(4))) {
            bytes.order(ByteOrder.nativeOrder()).putInt(0, rank + 1);
            DeviceBuffer send = DeviceBuffer.wrap(bytes.asReadOnlyBuffer().order(bytes.order()), DataType.INT32);
            int[] result = new int[1];
            world.allReduce(send, DeviceBuffer.wrap(result), ReduceOp.SUM);
            assertThat(result).containsExactly(triangle());
            world.broadcast(rank == 0 ? send : DeviceBuffer.wrap(result), 0);
            assertThat(result).containsExactly(rank == 0 ? triangle() : 1);
        }
    }

    @Test
    void slicesNestAndCloseWithTheirBuffer() {
        DeviceBuffer whole = filled(10, 0);
        DeviceBuffer inner = whole.slice(2, 6).slice(3, 2);
        if (Addresses.REFUSED) {
            Addresses.assertNoneIsGiven(inner);
        } else {
            assertThat(inner.address()).isEqualTo(whole.address() + 5 * Integer.BYTES);
        }
        inner.copyFrom(new int[] {7, 8});
        whole.slice(0, 10).close();
        assertThat(ints(whole)).containsExactly(0, 0, 0, 0, 0, 7, 8, 0, 0, 0);
        assertThat(whole.slice(10, 0).count()).isZero();
        whole.close();
        whole.close();
        assertThatIllegalStateException().isThrownBy(() -> ints(inner)).withMessageContaining("is closed");
    }

    @Test
    void aSliceClosesWithEverySliceThatItCameFrom() {
        try (DeviceBuffer whole = filled(10, 3)) {
            for (int closed = 0; closed < 5; closed++) {
                List<DeviceBuffer> chain = Stream.iterate(
                                whole.slice(0, 10), slice -> slice.slice(1, slice.count() - 1))
                        .limit(5)
                        .toList();
                DeviceBuffer cousin = whole.slice(0, 5).slice(0, 4).slice(0, 3);
                chain.get(closed).close();
                chain.subList(0, closed).forEach(open -> assertFilled(open, 3));
                assertFilled(cousin, 3);
                for (DeviceBuffer slice : chain.subList(closed, 5)) {
                    assertThatIllegalStateException()
                            .isThrownBy(() -> world.allReduce(slice, ReduceOp.SUM))
                            .withMessageContaining("is closed");
                }
            }
        }
    }

    @Test
    @Tag(HOST)
    void aViewShowsTheBuffersOwnMemory() {
        try (DeviceBuffer buffer = filled(4, 1)) {
            ByteBuffer view = buffer.slice(1, 2).asByteBuffer();
            assertThat(view.remaining()).isEqualTo(8);
            view.putInt(4, rank + 1);
            world.allReduce(buffer, ReduceOp.SUM);
            assertThat(view.getInt(0)).isEqualTo(size);
            assertThat(ints(buffer)).containsExactly(size, size, triangle(), size);
        }
    }

    @Test
    @Tag(THOROUGH)
    void aViewKeepsThePointerThatOwnsItsMemory() {
        if (Addresses.REFUSED) {
            Addresses.assertNoneIsTaken(DataType.INT32, 1000, Device.HOST);
            return;
        }
        Pointer owner = new IntPointer(1000L);
        WeakReference<Pointer> watched = new WeakReference<>(owner);
        ByteBuffer view =
                DeviceBuffer.wrap(owner, DataType.INT32, 1000, Device.HOST).asByteBuffer();
        owner = null;
        try {
            System.gc();
            assertThat(watched.refersTo(null)).as("collected").isFalse();
        } finally {
            Reference.reachabilityFence(view);
        }
    }

    @Test
    @Tag(HOST)
    void aStaleViewNeitherFaultsNorShowsAnotherBuffer() {
        List<IntBuffer> stale = new ArrayList<>();
        try (Communicator team = world.split(0, 0)) {
            stale.add(team.allocate(DataType.INT32, 2000).asByteBuffer().asIntBuffer());
        }
        for (int round = 0; round < 40; round++) {
            try (DeviceBuffer buffer = world.allocate(DataType.INT32, 2000)) {
                stale.forEach(view -> view.put(0, -1).put(1999, -1));
                assertFilled(buffer, 0);
                stale.add(buffer.asByteBuffer().asIntBuffer());
            }
            if (round == 20) {
                // Ranges whose views are gone come back into use, with whatever those wrote to them.
                stale.subList(5, 15).clear();
                System.gc();
            }
        }
    }

    private static void assertNeedsRewind(String argument, int capacity, ThrowingCallable call) {
        assertThatIllegalArgumentException()
                .isThrownBy(call)
                .withMessageStartingWith(argument + " has its position at its capacity, " + capacity)
                .withMessageContainingAll("rewind()", "slice()");
    }

    private void assertSums(DeviceBuffer wrapper, DataType type, Buffer wrapped, IntToDoubleFunction element) {
        assertThat(wrapper.type()).isEqualTo(type);
        assertThat(List.of(wrapped.position(), wrapped.limit())).containsExactly(2, 4);
        wrapped.clear();
        world.allReduce(wrapper, ReduceOp.SUM);
        assertThat(IntStream.range(0, 5).mapToDouble(element).toArray())
                .as(wrapped.toString())
                .containsExactly(1, 1, triangle(), size, 1);
    }

    private static <T> void assertCopies(
            DeviceBuffer buffer, ByteBuffer bytes, T array, T blank, Consumer<T> copyFrom, Consumer<T> copyTo) {
        copyFrom.accept(array);
        ByteBuffer read = Elements.view(new byte[11]).position(2).limit(10);
        buffer.copyTo(read);
        assertThat(read).as(buffer.toString()).isEqualTo(bytes);
        copyTo.accept(blank);
        assertThat(blank).as(buffer.toString()).isEqualTo(array);
    }
}
