package io.jccl.internal.transport.tcp;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import io.jccl.internal.socket.Frames;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** {@code -Djccl.test.seed} picks other streams. */
class FrameReaderTest {
    private static final long SEED = Long.getLong("jccl.test.seed", 1);

    private static final List<FrameKind> KINDS = List.of(FrameKind.values());

    private record Frame(FrameKind kind, int stream, int number, ByteBuffer payload) {}

    private final Random random = new Random(SEED);

    @Test
    void anyChunkingGivesTheSameFramesThoughTheSinkPutsSomeOff() {
        for (int round = 0; round < 200; round++) {
            List<Frame> frames = randomFrames(17);
            Recorder recorder = new Recorder();
            assertThat(readAll(encode(frames), recorder))
                    .isInstanceOf(EOFException.class)
                    .hasMessage("the other side closed it");
            assertThat(recorder.frames).as("round %d", round).isEqualTo(frames);
        }
    }

    @Test
    void aStreamThatIsCutAnywhereGivesItsWholeFramesAndSaysSo() {
        Frame first = new Frame(FrameKind.EAGER, 1, 2, ByteBuffer.wrap(FakeWire.bytes(random, 9)));
        byte[] two = encode(List.of(first, first));
        for (int cut = two.length / 2 + 1; cut < two.length; cut++) {
            Recorder recorder = new Recorder();
            assertThat(readAll(Arrays.copyOf(two, cut), recorder)).hasMessage("a frame was cut short");
            assertThat(recorder.frames).containsExactly(first);
        }
    }

    @Test
    void aFalseLengthIsRefusedFromTheHeaderAlone() {
        for (FrameKind kind : FrameKind.values()) {
            int most = FrameKind.ENVELOPE_BYTES + kind.maxPayloadBytes();
            for (int length :
                    new int[] {0, FrameKind.ENVELOPE_BYTES - 1, most + 1, Integer.MAX_VALUE, Integer.MIN_VALUE, -1}) {
                byte[] header = Frames.putHeader(ByteBuffer.allocate(Frames.HEADER_BYTES), kind.code, length)
                        .array();
                assertThat(readAll(header, new Recorder()))
                        .isInstanceOf(ProtocolException.class)
                        .hasMessage("a frame claims " + Integer.toUnsignedString(length) + " bytes");
            }
        }
    }

    @Test
    void randomAndMutatedBytesGiveOnlyIoExceptionsAndTakeBoundedMemory() {
        int windowBytes = 4096;
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        Set<String> endings = new HashSet<>();
        long mostAllocated = 0;
        for (int round = 0; round < 1500; round++) {
            byte[] bytes = round % 8 == 0 ? FakeWire.bytes(random, 50) : mutate(encode(randomFrames(7)));
            Conversation conversation = new Conversation(windowBytes, stream -> stream % 2 == 0);
            long before = threads.getCurrentThreadAllocatedBytes();
            IOException ending = readAll(bytes, conversation);
            mostAllocated = Math.max(mostAllocated, threads.getCurrentThreadAllocatedBytes() - before);
            endings.add(ending.getMessage().replaceAll("-?\\d+", "N"));
        }
        // Loading classes is most of that. A frame may claim 16 MiB.
        assertThat(mostAllocated).isBetween(1L, 2L << 20);
        assertThat(endings)
                .contains(
                        "a frame claims N bytes",
                        "a frame is of the unknown kind N",
                        "a frame was cut short",
                        "a message of N bytes came without credit",
                        "data came that nothing was ready for",
                        "more credit came back than was used");
    }

    private IOException readAll(byte[] bytes, FrameReader.Sink sink) {
        FrameReader reader = new FrameReader(sink);
        FakeWire wire = FakeWire.of(random, bytes);
        try {
            for (int reads = 0; reads < 1_000_000; reads++) {
                reader.read(wire);
            }
        } catch (IOException e) {
            return e;
        }
        throw new AssertionError("the reader never reached the end");
    }

    private List<Frame> randomFrames(int payloadBits) {
        List<Frame> frames = new ArrayList<>();
        for (int left = 1 + random.nextInt(12); left > 0; left--) {
            FrameKind kind = random.nextBoolean() ? FrameKind.EAGER : KINDS.get(random.nextInt(KINDS.size()));
            int length = kind.maxPayloadBytes() == 0 ? 0 : FakeWire.length(random, payloadBits);
            frames.add(new Frame(
                    kind, random.nextInt(), random.nextInt(), ByteBuffer.wrap(FakeWire.bytes(random, length))));
        }
        return frames;
    }

    private byte[] mutate(byte[] bytes) {
        for (int left = random.nextInt(4); left > 0; left--) {
            bytes[random.nextInt(random.nextBoolean() ? Frames.HEADER_BYTES : bytes.length)] = (byte) random.nextInt();
        }
        return random.nextInt(4) == 0 ? Arrays.copyOf(bytes, random.nextInt(bytes.length)) : bytes;
    }

    private static byte[] encode(List<Frame> frames) {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        for (Frame frame : frames) {
            byte[] payload = new byte[frame.payload().remaining()];
            frame.payload().get(0, payload);
            out.writeBytes(FakeWire.frame(frame.kind(), frame.stream(), frame.number(), payload));
        }
        return out.toByteArray();
    }

    private final class Recorder implements FrameReader.Sink {
        final List<Frame> frames = new ArrayList<>();
        private Frame current;

        @Override
        public ByteBuffer begin(FrameKind kind, int stream, int number, int payloadBytes) {
            assertThat(current).isNull();
            if (random.nextInt(4) == 0) {
                return null;
            }
            ByteBuffer payload =
                    random.nextBoolean() ? ByteBuffer.allocateDirect(payloadBytes) : ByteBuffer.allocate(payloadBytes);
            current = new Frame(kind, stream, number, payload);
            return payload;
        }

        @Override
        public void end() {
            current.payload().flip();
            frames.add(current);
            current = null;
        }
    }
}
