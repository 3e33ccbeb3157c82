package io.jccl.testing;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** What the kernel says of processes and sockets. */
public final class Proc {
    /** A listening TCP socket. Its address is in the kernel's spelling, such as 0100007F for 127.0.0.1. */
    public record Listener(String address, int port, String inode) {}

    private static final char ZOMBIE = 'Z';

    private Proc() {}

    /** A process that nobody has reaped yet is not running. In some containers nobody ever reaps an orphan. */
    public static boolean isRunning(long pid) {
        return state(pid) != ZOMBIE;
    }

    public static boolean isStopped(long pid) {
        return state(pid) == 'T';
    }

    private static char state(long pid) {
        try {
            String stat = Files.readString(Path.of("/proc/" + pid + "/stat"));
            return stat.charAt(stat.lastIndexOf(')') + 2);
        } catch (IOException gone) {
            return ZOMBIE;
        }
    }

    /** Those of every process in this network namespace. */
    public static List<Listener> listeners() {
        List<Listener> listeners = new ArrayList<>();
        try {
            for (Path table : List.of(Path.of("/proc/net/tcp"), Path.of("/proc/net/tcp6"))) {
                for (String line : Files.exists(table) ? Files.readAllLines(table) : List.<String>of()) {
                    String[] fields = line.strip().split(" +", -1);
                    if (fields[3].equals("0A")) {
                        String[] local = fields[1].split(":", 2);
                        listeners.add(new Listener(local[0], Integer.parseInt(local[1], 16), fields[9]));
                    }
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return listeners;
    }
}
