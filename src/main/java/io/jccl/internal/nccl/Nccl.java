package io.jccl.internal.nccl;

import static org.bytedeco.cuda.global.nccl.ncclGetErrorString;
import static org.bytedeco.cuda.global.nccl.ncclGetLastError;
import static org.bytedeco.cuda.global.nccl.ncclGetUniqueId;
import static org.bytedeco.cuda.global.nccl.ncclGetVersion;

import io.jccl.JcclException;
import io.jccl.internal.cuda.Address;
import io.jccl.internal.cuda.Cuda;
import io.jccl.internal.cuda.Libraries;
import io.jccl.internal.os.Memory;
import java.util.function.Consumer;
import org.bytedeco.cuda.nccl.ncclUniqueId;

/** The NCCL library: loading it, its unique IDs and its status codes. */
public final class Nccl {
    static final int IN_PROGRESS = 7;

    private static final int UNIQUE_ID_BYTES = 128;

    /** Nothing newer is called. The glue binds lazily, so calling a missing function would kill the process. */
    private static final int OLDEST_VERSION = 21900;

    private Nccl() {}

    /** Loads NCCL and returns its version, such as 2.30.7, or says why it cannot be used. */
    public static String load() {
        Libraries.loadNccl();
        int[] code = new int[1];
        check(ncclGetVersion(code), "ncclGetVersion");
        // Versions before 2.9 have one digit fewer.
        int perMajor = code[0] < 10_000 ? 1_000 : 10_000;
        String version = code[0] / perMajor + "." + code[0] % perMajor / 100 + "." + code[0] % 100;
        if (code[0] < OLDEST_VERSION) {
            throw new JcclException("libnccl.so.2 is NCCL " + version + "; JCCL needs 2.19 or newer");
        }
        return version;
    }

    /** Makes the ID of one new communicator. This process must live until all of its ranks have joined. */
    public static byte[] uniqueId() {
        byte[] bytes = new byte[UNIQUE_ID_BYTES];
        withId(bytes, id -> check(ncclGetUniqueId(id), "ncclGetUniqueId"));
        return bytes;
    }

    /** Lends the bytes as a native ID, and copies back what is written to it. */
    static void withId(byte[] bytes, Consumer<ncclUniqueId> use) {
        long address = Memory.allocate(UNIQUE_ID_BYTES);
        try {
            Memory.view(address, UNIQUE_ID_BYTES).put(bytes);
            use.accept(new ncclUniqueId(new Address().at(address)));
            Memory.view(address, UNIQUE_ID_BYTES).get(bytes);
        } finally {
            Memory.free(address);
        }
    }

    /** Throws unless the status is success or in progress, and tells which. */
    static boolean check(int status, String function) {
        if (status != 0 && status != IN_PROGRESS) {
            throw error(status, function + " failed");
        }
        return status == IN_PROGRESS;
    }

    static JcclException error(int status, String what) {
        String warning = Cuda.text(ncclGetLastError(null)).strip();
        return new JcclException(what + ": " + Cuda.text(ncclGetErrorString(status)) + " (NCCL error " + status + ")"
                + (warning.isEmpty() ? "" : "; NCCL's last warning: " + warning));
    }
}
