package io.jccl.contract;

import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.jccl.DataType;
import io.jccl.Device;
import io.jccl.DeviceBuffer;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.bytedeco.javacpp.Pointer;

/** What the contract says of native addresses off Linux. */
final class Addresses {
    static final boolean REFUSED = !System.getProperty("os.name").equals("Linux");

    /** Whether Java tells JCCL the address of a direct buffer. */
    static final boolean COMPARED = !REFUSED || Runtime.version().feature() >= 21;

    private static final String REASON = ": native addresses need Linux; on " + System.getProperty("os.name");

    private Addresses() {}

    static void assertNoneIsGiven(DeviceBuffer buffer) {
        assertRefused("address", buffer::address);
        assertRefused("pointer", buffer::pointer);
    }

    static void assertNoneIsTaken(DataType type, long count, Device device) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> DeviceBuffer.wrap(4096, type, count, device))
                .withMessageStartingWith("wrap" + REASON);
        assertThatIllegalArgumentException()
                .isThrownBy(() -> DeviceBuffer.wrap(new Pointer(), type, count, device))
                .withMessageStartingWith("wrap" + REASON);
    }

    static void assertRefused(String method, ThrowingCallable call) {
        assertThatIllegalStateException().isThrownBy(call).withMessageStartingWith(method + REASON);
    }
}
