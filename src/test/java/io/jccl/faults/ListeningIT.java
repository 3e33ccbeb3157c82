package io.jccl.faults;

import static io.jccl.testing.Conditions.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.Communicator;
import io.jccl.Jccl;
import io.jccl.Options;
import io.jccl.internal.os.Host;
import io.jccl.store.FileStore;
import io.jccl.store.Store;
import io.jccl.testing.Overlapped;
import io.jccl.testing.Proc;
import io.jccl.testing.Rig;
import java.io.File;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Asks the kernel, at every step of start-up, where a one-machine job listens. */
@Overlapped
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
                Communicator world = Jccl.init(Options.defaults()
                        .withStore(Rig.watched(file, () -> seen.addAll(listeningAddresses()), () -> {})))) {
            eventually("the port to close", () -> listeningAddresses().isEmpty());
            notes.write("addresses." + world.rank(), seen);
        }
    }

    private static List<String> listeningAddresses() {
        List<String> own = Arrays.stream(new File("/proc/self/fd").listFiles())
                .map(fd -> Host.link(fd.getPath()))
                .toList();
        return Proc.listeners().stream()
                .filter(listener -> own.contains("socket:[" + listener.inode() + "]"))
                .map(Proc.Listener::address)
                .toList();
    }
}
