package io.jccl.kit.probe;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.jccl.internal.os.Linux;
import io.jccl.store.Store;
import java.time.Duration;
import java.util.function.IntSupplier;
import org.bytedeco.cuda.global.cudart;

/**
 * One process of a probe. Rank 0 observes, and rank 1 plays its peer. Both make the same calls on this object in the
 * same order, and keep in step through a store.
 */
final class Rank {
    private static final Duration PEER_LIMIT = Duration.ofSeconds(20);
    private static final int EXIT_SECONDS = 2;
    private static final byte[] NOTHING = {};

    final int number;
    final Findings findings;
    private final int gpu;
    private final Store store;
    private int processes;
    private int step;

    Rank(int number, int processes, int gpu, Store store, Findings findings) {
        this.number = number;
        this.processes = processes;
        this.gpu = gpu;
        this.store = store;
        this.findings = findings;
        Gpu.check(cudart.cudaSetDevice(gpu));
    }

    boolean observes() {
        return number == 0;
    }

    /** Starts calls on another thread, with this rank's GPU current. */
    Call start(IntSupplier calls) {
        return new Call(() -> {
            Gpu.check(cudart.cudaSetDevice(gpu));
            return calls.getAsInt();
        });
    }

    /** Rank 0 makes the calls, and compares their outcome with the emulator's. */
    void expect(String subject, Behavior emulated, IntSupplier calls) {
        if (observes()) {
            findings.compare(subject, emulated, start(calls).outcome());
        }
    }

    /** Rank 0 makes its calls, and sees whether they wait for rank 1, which makes its own late. */
    void expectWithLatePeer(String subject, Behavior emulated, IntSupplier calls, IntSupplier peersCalls) {
        meet();
        if (observes()) {
            findings.compare(subject, emulated, start(calls).waitFor(this::meet));
        } else {
            meet();
            Gpu.check(peersCalls.getAsInt());
        }
    }

    /** A barrier for the processes that are left. */
    void meet() {
        share(NOTHING);
    }

    /** Returns rank 0's bytes. */
    byte[] broadcast(byte[] bytes) {
        byte[] peers = share(bytes);
        return observes() ? bytes : peers;
    }

    /** Ends rank 1's process, with no clean-up. On rank 0 it returns when that process has gone. */
    void losePeer() {
        byte[] peers = share(Long.toString(ProcessHandle.current().pid()).getBytes(UTF_8));
        if (!observes()) {
            exit();
        }
        ProcessHandle.of(Long.parseLong(new String(peers, UTF_8)))
                .ifPresent(peer -> peer.onExit().join());
        processes = 1;
    }

    /** Ends the process with status 0, or by {@code SIGALRM} if CUDA's exit handler waits for a stuck kernel. */
    static void exit() {
        Linux.alarm(EXIT_SECONDS);
        Runtime.getRuntime().halt(0);
    }

    /** Waits for the peer, and returns its bytes. */
    private byte[] share(byte[] bytes) {
        step++;
        store.set(step + "/" + number, bytes);
        return store.get(step + "/" + (number + 1) % processes, PEER_LIMIT);
    }
}
