package io.jccl.faults;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.Communicator;
import io.jccl.Jccl;
import io.jccl.Options;
import io.jccl.internal.os.Host;
import io.jccl.store.FileStore;
import io.jccl.store.Store;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Asks the kernel, at every step of start-up, where a one-machine job listens. */
class ListeningIT {
    @Test
    void theControlLinkListensOnLoopbackAndOnlyDuringInit(@TempDir Path folder) {
        Notes notes = new Notes(folder);
        try (Cluster cluster = Cluster.withoutLauncher(2, rank -> Cluster.program(ListeningIT.class, notes))) {
            cluster.awaitAll().forEach(outcome -> outcome.succeeded());
        }
        // The kernel's spellings of 127.0.0.1 and ::ffff:127.0.0.1.
        assertThat(notes.text("addresses.0")).isIn("[0100007F]", "[0000000000000000FFFF00000100007F]");
        assertThat(notes.text("addresses.1")).isEqualTo("[]");
    }

    public static void main(String[] arguments) {
        Notes notes = new Notes(Path.of(arguments[0]));
        Set<String> seen = ConcurrentHashMap.newKeySet();
        try (Store file = FileStore.open(notes.folder().resolve("store"));
                Communicator world = Jccl.init(Options.defaults().withStore(watched(file, seen)))) {
            Notes.await("the port to close", () -> listeningAddresses().isEmpty());
            notes.write("addresses." + world.rank(), seen);
        }
    }

    private static Store watched(Store store, Set<String> seen) {
        return (Store) Proxy.newProxyInstance(
                Store.class.getClassLoader(), new Class<?>[] {Store.class}, (proxy, method, values) -> {
                    seen.addAll(listeningAddresses());
                    try {
                        return method.isDefault()
                                ? InvocationHandler.invokeDefault(proxy, method, values)
                                : method.invoke(store, values);
                    } catch (InvocationTargetException e) {
                        throw e.getCause();
                    }
                });
    }

    private static List<String> listeningAddresses() {
        List<String> own = Arrays.stream(new File("/proc/self/fd").listFiles())
                .map(fd -> Host.link(fd.getPath()))
                .toList();
        List<String> addresses = new ArrayList<>();
        try {
            for (Path table : List.of(Path.of("/proc/net/tcp"), Path.of("/proc/net/tcp6"))) {
                for (String line : Files.exists(table) ? Files.readAllLines(table) : List.<String>of()) {
                    String[] fields = line.strip().split(" +", -1);
                    if (fields[3].equals("0A") && own.contains("socket:[" + fields[9] + "]")) {
                        addresses.add(fields[1].substring(0, fields[1].indexOf(':')));
                    }
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return addresses;
    }
}
