package io.jccl.internal.nccl;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** The folder in which NCCL keeps its shared memory. A container's is only 64 MiB unless it was asked for more. */
public final class DevShm {
    public static final String REMEDY = "give the container more, as with docker run --shm-size=8g";

    static final String PATH = "/dev/shm";

    /** What a rank takes for each communicator that has connected everything. */
    static final long BYTES_PER_COMMUNICATOR = 35_000_000;

    private DevShm() {}

    /** It is 0 if there is no such folder. */
    public static long freeBytes() {
        return new File(PATH).getUsableSpace();
    }

    /** Whether that many ranks can afford to connect every communicator when they make it. */
    public static boolean hasRoomFor(long ranks, long freeBytes) {
        return freeBytes >= BYTES_PER_COMMUNICATOR * NcclSettings.EXPECTED_COMMUNICATORS * ranks;
    }

    /** Equal for the processes under one kernel that see the same folder. */
    public static String id() {
        try {
            return Files.getAttribute(Path.of(PATH), "unix:dev").toString();
        } catch (IOException e) {
            return "";
        }
    }

    public static String describe(long freeBytes) {
        return PATH + " has " + (freeBytes >> 20) + " MiB free";
    }
}
