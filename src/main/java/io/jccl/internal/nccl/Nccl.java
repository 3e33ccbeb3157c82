package io.jccl.internal.nccl;

import static org.bytedeco.cuda.global.nccl.ncclGetErrorString;
import static org.bytedeco.cuda.global.nccl.ncclGetLastError;
import static org.bytedeco.cuda.global.nccl.ncclGetUniqueId;
import static org.bytedeco.cuda.global.nccl.ncclGetVersion;

import io.jccl.JcclException;
import io.jccl.internal.cuda.Address;
import io.jccl.internal.cuda.Cuda;
import io.jccl.internal.cuda.Libraries;
import io.jccl.internal.os.CFunction;
import io.jccl.internal.os.Memory;
import java.util.function.Consumer;
import org.bytedeco.cuda.nccl.ncclUniqueId;
import org.jspecify.annotations.Nullable;

/** The NCCL library: loading it, its unique IDs and its status codes. */
public final class Nccl {
    static final int IN_PROGRESS = 7;

    private static final int UNIQUE_ID_BYTES = 128;

    /** The glue binds lazily, so calling a newer function without checking the version would kill the process. */
    private static final int OLDEST_VERSION = 21900;

    private static final int FIRST_LAZY_VERSION = 22200;
    private static final int FIRST_VERSION_WITHOUT_DIRECT_ACCESS = 22400;
    private static final int FIRST_VERSION_WITH_REVOKE = 22807;
    private static final int FIRST_VERSION_WITH_BARRIER_IN_DESTROY = 23100;
    private static final int FIRST_VERSION_THAT_SHARES_GPUS = 23000;
    private static final int FIRST_VERSION_THAT_COMPARES_UUIDS = 23007;
    private static final int INTERNAL_ERROR = 3;

    static final String CONNECT_ALIKE = "a pair's first sends and receives connect it, and must be grouped alike on"
            + " both ranks; or call allToAll once first, which connects every pair";

    private Nccl() {}

    /** Loads NCCL and returns its version, such as 2.30.7, or says why it cannot be used. */
    public static String load() {
        Libraries.loadNccl();
        int code = versionCode();
        // Versions before 2.9 have one digit fewer.
        int perMajor = code < 10_000 ? 1_000 : 10_000;
        String version = code / perMajor + "." + code % perMajor / 100 + "." + code % 100;
        if (code < OLDEST_VERSION) {
            throw new JcclException("libnccl.so.2 is NCCL " + version + "; JCCL needs 2.19 or newer");
        }
        return version;
    }

    /** Whether NCCL has been told to allow several ranks on a GPU, and is new enough to listen. */
    public static boolean mayShareGpus() {
        return versionCode() >= FIRST_VERSION_THAT_SHARES_GPUS && NcclSettings.isOn("NCCL_MULTI_RANK_GPU_ENABLE");
    }

    /** Whether NCCL takes two partitions of a card for two GPUs. Older versions go by the bus. */
    public static boolean comparesUuids() {
        return versionCode() >= FIRST_VERSION_THAT_COMPARES_UUIDS;
    }

    /** Whether connecting in init or split hangs if one host has a single rank and another has several. */
    public static boolean hangsOnUnevenHosts() {
        return versionCode() / 100 == 231;
    }

    /** Whether communicators take multicast slots on an NVSwitch, for NVLink SHARP. */
    public static boolean usesMulticast() {
        return Cuda.hasMulticast(0) && !NcclSettings.isOff("NCCL_NVLS_ENABLE");
    }

    /** Whether the kernels of ranks in one process use each other's buffers, unless NCCL is told otherwise. */
    public static boolean usesPeersBuffers() {
        return versionCode() < FIRST_VERSION_WITHOUT_DIRECT_ACCESS;
    }

    /** Whether a collective may stop to connect, which waits for the other ranks. */
    static boolean connectsLazily() {
        return versionCode() >= FIRST_LAZY_VERSION
                && !NcclSettings.isOff(NcclSettings.RUNTIME_CONNECT)
                && !NcclSettings.isOff("NCCL_CUMEM_ENABLE");
    }

    /** Whether destroy waits at a barrier for the host's other ranks, which an abort skips. */
    static boolean destroyHasBarrier() {
        return versionCode() >= FIRST_VERSION_WITH_BARRIER_IN_DESTROY;
    }

    /** Finds {@code ncclCommRevoke} by name, because CUDA 12's glue lacks it. Returns null if NCCL is too old. */
    static @Nullable CFunction findRevoke() {
        return versionCode() >= FIRST_VERSION_WITH_REVOKE ? Libraries.ncclFunction("ncclCommRevoke") : null;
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
                + (warning.isEmpty() ? "" : "; NCCL's last warning: " + warning) + remedy(status, warning));
    }

    private static String remedy(int status, String warning) {
        if (status == INTERNAL_ERROR && warning.contains("Message truncated")) {
            return "; " + CONNECT_ALIKE;
        }
        if (warning.contains("Multicast")) {
            return "; the NVSwitch may have run out of multicast slots, of which each open communicator takes one or"
                    + " two: close splits that are no longer needed, or set NCCL_NVLS_ENABLE=0";
        }
        // The proxy thread's failure reaches the caller under several codes, and its warning may have been overwritten.
        long free = DevShm.freeBytes();
        return warning.contains(DevShm.PATH) || free < DevShm.BYTES_PER_COMMUNICATOR
                ? "; " + DevShm.describe(free) + ", which may be too little: " + DevShm.REMEDY
                : "";
    }

    private static int versionCode() {
        int[] code = new int[1];
        check(ncclGetVersion(code), "ncclGetVersion");
        return code[0];
    }
}
