package io.jccl.contract;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.DeviceBuffer;
import io.jccl.Mailbox;
import io.jccl.Receipt;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;

/** The base of the mailbox's contracts. Each test receives every message that it sends to the world's mailbox. */
@Tag(Contract.MAILBOX)
abstract class MailboxFixture extends Contract {
    static final int MIB = 1 << 20;

    /** Too many bytes for any one cell, fragment or frame. */
    static final int LONG = 2 * MIB + 3;

    /** More bytes than a rank may hold unasked. */
    static final int UNHELD = 17 * MIB;

    final Mailbox mailbox = world.mailbox();
    final int last = size - 1;

    /** Otherwise a slow rank's wildcard could match a message of the next test. */
    @AfterEach
    void keepInStep() {
        assertUsable();
    }

    /** On NCCL, the communicator's own buffers are on the GPU. */
    List<Storage> hostStorages() {
        return Stream.of(Storage.values())
                .filter(storage -> !onNccl || (storage != Storage.ALLOCATED && storage != Storage.ADDRESS))
                .toList();
    }

    static DeviceBuffer holding(int... values) {
        return DeviceBuffer.wrap(values);
    }

    static byte[] payload(long seed, int length) {
        byte[] bytes = new byte[length];
        new SplittableRandom(seed).nextBytes(bytes);
        return bytes;
    }

    static void assertPayload(byte[] actual, long seed, int length) {
        assertThat(Arrays.mismatch(actual, payload(seed, length)))
                .as("the first wrong byte of %d, in message %d of %d bytes", actual.length, seed, length)
                .isEqualTo(-1);
    }

    /** Waits for a receive, and checks what it says of its message. */
    static void assertReceives(Receipt receipt, int source, int tag, long count) {
        receipt.await();
        assertThat(new long[] {receipt.source(), receipt.tag(), receipt.count()})
                .as("source, tag and count")
                .containsExactly(source, tag, count);
    }
}
