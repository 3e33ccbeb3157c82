package io.jccl.bench.rank;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** How much memory this process has come to need since a moment, as Linux counts it. */
final class Footprint {
    private static final Path SELF = Path.of("/proc/self");
    private static final String RESET_PEAK = "5";

    private final long startBytes;

    Footprint() throws IOException {
        Files.writeString(SELF.resolve("clear_refs"), RESET_PEAK);
        startBytes = heldBytes();
    }

    /** What it has kept, and what it took at its peak and gave back. */
    long growthBytes() throws IOException {
        return heldBytes() - startBytes + bytes("status", "VmHWM:") - bytes("status", "VmRSS:");
    }

    /** Each shared page counts once in the sum over all ranks, however many have mapped it. */
    private static long heldBytes() throws IOException {
        return bytes("smaps_rollup", "Pss_Anon:") + bytes("smaps_rollup", "Pss_Shmem:");
    }

    private static long bytes(String file, String field) throws IOException {
        for (String line : Files.readAllLines(SELF.resolve(file))) {
            if (line.startsWith(field)) {
                return Long.parseLong(line.replaceAll("\\D", "")) * Sizes.KIB;
            }
        }
        throw new IOException(SELF.resolve(file) + " has no " + field);
    }
}
