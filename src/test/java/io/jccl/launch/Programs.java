package io.jccl.launch;

import io.jccl.Communicator;
import io.jccl.Jccl;
import io.jccl.Options;
import io.jccl.ReduceOp;
import io.jccl.internal.communicator.DefaultCommunicator;
import io.jccl.internal.os.Linux;
import io.jccl.store.Store;
import io.jccl.store.TcpStore;
import io.jccl.testing.Proc;
import io.jccl.testing.Rig;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;

/** The ranks that the tests of start-up run, chosen by the first argument. */
public final class Programs {
    static final int ROUNDS = 10;

    private Programs() {}

    public static void main(String[] args) throws IOException {
        switch (args[0]) {
            case "sum" -> Jccl.run(Programs::sum);
            case "rounds" -> rounds(Options.defaults());
            case "rounds-on-store" -> rounds(Options.defaults().withStore(store(args[1])));
            case "exit-after-init" -> exitAfterInit(store(args[1]));
            case "catch-null-pointers" -> Jccl.run(Programs::catchNullPointers);
            case "load-ucx-and-catch-null-pointers" ->
                Jccl.run(world -> {
                    Linux.loadLibrary("libucs.so.0");
                    catchNullPointers(world);
                });
            case "fail-first-attempt" -> Jccl.run(Programs::failFirstAttempt);
            case "spawn" -> System.exit(Jccl.spawn(2, Programs.class, Arrays.copyOfRange(args, 1, args.length)));
            case "describe" -> describe(args);
            case "hang" -> hang(args.length > 1);
            default -> throw new IllegalArgumentException(args[0]);
        }
    }

    private static void sum(Communicator world) {
        long sum = world.allReduceLong(world.rank() + 1, ReduceOp.SUM);
        System.out.println("rank " + world.rank() + " of " + world.size() + " has " + sum + " on " + world.backend()
                + " at " + world.masterAddress().getHostAddress() + " by " + ((DefaultCommunicator) world).launch());
    }

    private static void rounds(Options options) {
        for (int round = 0; round < ROUNDS; round++) {
            Jccl.run(options, Programs::sum);
        }
    }

    private static Store store(String port) {
        InetSocketAddress address = new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.parseInt(port));
        return isRank(0) ? TcpStore.serve(address) : TcpStore.connect(address, Duration.ofMinutes(1));
    }

    /** Rank 1 is slow both to ask and to hear the answer. */
    private static void exitAfterInit(Store store) {
        Runnable dawdle = () -> Rig.sleep(Duration.ofMillis(isRank(0) ? 0 : 60));
        Communicator world = Jccl.init(Options.defaults().withStore(Rig.watched(store, dawdle, dawdle)));
        System.out.println("rank " + world.rank() + " is in");
        System.exit(0);
    }

    /** Compiled code finds a null by the fault that reading through it raises. */
    private static void catchNullPointers(Communicator world) throws IOException {
        String[] texts = new String[1 << 16];
        Arrays.fill(texts, "x");
        long lengths = 0;
        for (int round = 0; round < 200; round++) {
            texts[texts.length - 1] = round < 100 ? "x" : null;
            lengths += totalLength(texts);
        }
        String libraries = Files.readString(Path.of("/proc/self/maps"));
        System.out.println("missed " + (200L * texts.length - lengths) + ", UCX " + libraries.contains("/libucs.so"));
        sum(world);
    }

    private static int totalLength(String[] texts) {
        int total = 0;
        try {
            for (String text : texts) {
                total += text.length();
            }
            return total;
        } catch (NullPointerException e) {
            return total;
        }
    }

    private static void failFirstAttempt(Communicator world) {
        if (System.getenv("TORCHELASTIC_RESTART_COUNT").equals("0") && world.rank() == 1) {
            throw new IllegalStateException("the first attempt fails");
        }
        sum(world);
    }

    private static void describe(String[] args) throws IOException {
        int port = Integer.parseInt(System.getenv("MASTER_PORT"));
        for (Proc.Listener listener : Proc.listeners()) {
            if (listener.port() == port) {
                System.out.println("the store listens at " + listener.address() + ":" + port);
            }
        }
        System.err.println(Arrays.toString(args) + " with " + System.getProperty("jccl.note") + " and "
                + System.getProperty("other.note") + ", input " + System.in.read());
        System.out.println("started as " + Files.readString(Path.of("/proc/self/cmdline")) + " with the key "
                + "sesame".equals(System.getenv("JCCL_JOB_KEY")));
        Jccl.run(Programs::sum);
    }

    /** Hangs, and so does its shutdown hook. Rank 1 may instead fail, once rank 0 is that far. */
    private static void hang(boolean rankOneFails) {
        boolean failing = rankOneFails && isRank(1);
        if (!failing) {
            Runtime.getRuntime().addShutdownHook(new Thread(() -> Rig.sleep(Duration.ofMinutes(5))));
            System.out.println("hanging as " + ProcessHandle.current().pid() + ".");
        }
        if (rankOneFails) {
            Jccl.init().close();
        }
        if (failing) {
            System.exit(7);
        }
        Rig.sleep(Duration.ofMinutes(5));
    }

    private static boolean isRank(int rank) {
        return String.valueOf(rank).equals(System.getenv("RANK"));
    }
}
