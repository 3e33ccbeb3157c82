package io.jccl.store;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jccl.store.RequestParser.Request;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ReadableByteChannel;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

class RequestParserTest {
    private static final String HELLO = "00cef7853c";
    private static final List<RequestType> LATER = List.copyOf(EnumSet.complementOf(EnumSet.of(RequestType.VALIDATE)));

    @Test
    void requestsSurviveAnyFragmentation() throws IOException {
        for (int seed = 0; seed < 500; seed++) {
            Random random = new Random(seed);
            List<Request> sent = conversation(random);
            assertThat(parse(encode(sent), random)).as("seed %d", seed).isEqualTo(describe(sent));
        }
    }

    @Test
    void damagedBytesGiveRequestsWithinTheLimitsOrARefusal() throws IOException {
        int refused = 0;
        for (int seed = 0; seed < 2000; seed++) {
            Random random = new Random(seed);
            byte[] stream = encode(conversation(random));
            stream[random.nextInt(stream.length)] ^= (byte) (1 << random.nextInt(8));
            try {
                parse(stream, random);
            } catch (RefusedException e) {
                refused++;
            }
        }
        assertThat(refused).isBetween(100, 1900);
    }

    @Test
    void theEncodingIsPyTorchs() {
        byte[] key = {'/', 'k'};
        assertThat(hex(RequestType.VALIDATE.encode(RequestType.MAGIC))).isEqualTo(HELLO);
        assertThat(hex(RequestType.ADD.encode(-2, key))).isEqualTo("04" + "02000000000000002f6b" + "feffffffffffffff");
        assertThat(hex(RequestType.WAIT.encode(0, key))).isEqualTo("06" + "0100000000000000" + "02000000000000002f6b");
    }

    @Test
    void refusalsComeBeforeTheClaimedBytesDo() {
        assertRefused("47", "it does not speak the store's protocol");
        assertRefused("0000000000", "it does not speak the store's protocol");
        assertRefused(HELLO + "0e", "request 14 is not supported");
        assertRefused(HELLO + "03" + "0210000000000000", "it claims 4098 bytes in a key");
        assertRefused(HELLO + "01" + "00".repeat(8) + "0000000000010000", "it claims 1099511627776 bytes in a value");
        assertRefused(HELLO + "05" + "ff".repeat(8), "it claims 18446744073709551615 keys in a request");
    }

    private static void assertRefused(String hex, String reason) {
        assertThatThrownBy(() -> parse(HexFormat.of().parseHex(hex), new Random(0)))
                .isInstanceOf(RefusedException.class)
                .hasMessageStartingWith(reason);
    }

    private static List<Request> conversation(Random random) {
        List<Request> requests =
                new ArrayList<>(List.of(new Request(RequestType.VALIDATE, List.of(), RequestType.MAGIC)));
        for (int i = random.nextInt(12); i > 0; i--) {
            RequestType type = LATER.get(random.nextInt(LATER.size()));
            long count = type.fields.stream()
                    .filter(f -> f == RequestType.Field.KEY || f == RequestType.Field.VALUE)
                    .count();
            List<byte[]> blobs = new ArrayList<>();
            for (count *= type.fields.contains(RequestType.Field.COUNT) ? random.nextInt(4) : 1; count > 0; count--) {
                byte[] blob = new byte[random.nextInt(3) * random.nextInt(20)];
                random.nextBytes(blob);
                blobs.add(blob);
            }
            long number = type.fields.contains(RequestType.Field.LONG) ? random.nextLong() : 0;
            requests.add(new Request(type, blobs, type == RequestType.PING ? random.nextInt() : number));
        }
        return requests;
    }

    private static byte[] encode(List<Request> requests) {
        ByteArrayOutputStream stream = new ByteArrayOutputStream();
        for (Request request : requests) {
            ByteBuffer frame =
                    request.type().encode(request.number(), request.blobs().toArray(byte[][]::new));
            while (frame.hasRemaining()) {
                stream.write(frame.get());
            }
        }
        return stream.toByteArray();
    }

    private static List<String> parse(byte[] stream, Random random) throws IOException {
        RequestParser parser = new RequestParser(length -> assertThat(length).isLessThanOrEqualTo(Limits.VALUE_BYTES));
        ReadableByteChannel channel = trickle(ByteBuffer.wrap(stream), random);
        List<Request> requests = new ArrayList<>();
        try {
            while (true) {
                Request request = parser.read(channel);
                if (request != null) {
                    requests.add(request);
                }
            }
        } catch (EOFException end) {
            return describe(requests);
        }
    }

    /** Gives a few bytes at a time, and sometimes none. */
    private static ReadableByteChannel trickle(ByteBuffer source, Random random) {
        return new ReadableByteChannel() {
            @Override
            public int read(ByteBuffer target) {
                if (!source.hasRemaining()) {
                    return -1;
                }
                int count = Math.min(random.nextInt(12), Math.min(source.remaining(), target.remaining()));
                for (int i = 0; i < count; i++) {
                    target.put(source.get());
                }
                return count;
            }

            @Override
            public boolean isOpen() {
                return true;
            }

            @Override
            public void close() {}
        };
    }

    private static List<String> describe(List<Request> requests) {
        return requests.stream()
                .map(r -> r.type() + " " + r.number() + " "
                        + r.blobs().stream()
                                .map(b -> hex(ByteBuffer.wrap(b)) + ";")
                                .toList())
                .toList();
    }

    private static String hex(ByteBuffer frame) {
        byte[] bytes = new byte[frame.remaining()];
        frame.get(bytes);
        return HexFormat.of().formatHex(bytes);
    }
}
