package io.jccl.spark;

import java.io.IOException;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** What a job could leave in an executor. Spark's own ports count too, so compare it with an earlier one. */
record Leftovers(List<String> threads, List<String> segments, long listeningPorts, List<String> shmFiles)
        implements Serializable {
    private static final String LISTENING = "0A";

    static Leftovers ofThisProcess() throws IOException {
        List<String> threads = Thread.getAllStackTraces().keySet().stream()
                .map(Thread::getName)
                .filter(name -> name.startsWith("jccl-"))
                .toList();
        List<String> open = openFiles();
        // The arena serves all of a process's jobs.
        List<String> segments = open.stream()
                .filter(file -> file.startsWith("/memfd:jccl") && !file.contains("arena"))
                .toList();
        long ports = 0;
        for (Path table : list("/proc/self/net")) {
            if (table.getFileName().toString().matches("tcp6?")) {
                ports += Files.readAllLines(table).stream()
                        .map(line -> line.strip().split(" +", -1))
                        .filter(socket -> socket[3].equals(LISTENING) && open.contains("socket:[" + socket[9] + "]"))
                        .count();
            }
        }
        List<String> shmFiles = list("/dev/shm").stream()
                .map(Path::toString)
                .filter(name -> name.contains("jccl"))
                .sorted()
                .toList();
        return new Leftovers(threads, segments, ports, shmFiles);
    }

    private static List<String> openFiles() throws IOException {
        List<String> targets = new ArrayList<>();
        for (Path descriptor : list("/proc/self/fd")) {
            try {
                targets.add(Files.readSymbolicLink(descriptor).toString());
            } catch (NoSuchFileException e) {
                // It has been closed since it was listed.
            }
        }
        return targets;
    }

    private static List<Path> list(String folder) throws IOException {
        try (Stream<Path> files = Files.list(Path.of(folder))) {
            return files.toList();
        }
    }
}
