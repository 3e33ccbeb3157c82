package io.jccl.internal.host.shm;

import io.jccl.JcclException;
import io.jccl.internal.os.Host;
import io.jccl.internal.os.Linux;
import io.jccl.internal.spi.Wire;
import java.util.HexFormat;

/**
 * A file in memory that a process holds open, and that its neighbours open through {@code /proc}. It is in no folder, so
 * the size of {@code /dev/shm} does not limit it and it cannot outlive the processes that use it.
 *
 * @param name ends in a nonce. Reading it back from {@code /proc} proves that the descriptor is the one meant, before
 *     anything is opened.
 */
public record SharedFile(int pid, int fd, String name) {
    public static SharedFile create(String purpose, long bytes) {
        String name = "jccl-" + purpose + "-" + HexFormat.of().formatHex(Host.randomBytes(12));
        long fd = Linux.check(Linux.createMemoryFile(name, bytes), "create " + bytes + " bytes of shared memory");
        return new SharedFile(Host.pid(), (int) fd, name);
    }

    public static SharedFile read(Wire.Reader in) {
        return new SharedFile(in.getInt(), in.getInt(), in.getString());
    }

    public void write(Wire.Writer out) {
        out.putInt(pid).putInt(fd).putString(name);
    }

    /** Whether this process can share the file. */
    public boolean isReachable() {
        try {
            Linux.close(open());
            return true;
        } catch (JcclException e) {
            return false;
        }
    }

    /** Maps the file's start. The mapping keeps the file alive. */
    long map(long bytes) {
        int opened = open();
        try {
            return Linux.check(Linux.map(opened, bytes), "map " + bytes + " bytes of shared memory");
        } finally {
            Linux.close(opened);
        }
    }

    private int open() {
        String path = "/proc/" + pid + "/fd/" + fd;
        if (!Host.link(path).startsWith("/memfd:" + name)) {
            throw new JcclException(
                    "the shared memory of process " + pid + " is out of reach, or that process has ended");
        }
        return (int) Linux.check(Linux.openReadWrite(path), "open " + path);
    }
}
