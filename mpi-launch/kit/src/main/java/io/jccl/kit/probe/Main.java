package io.jccl.kit.probe;

import io.jccl.internal.cuda.Cuda;
import io.jccl.internal.cuda.Libraries;
import io.jccl.internal.os.Linux;
import io.jccl.internal.os.NativeLibrary;
import io.jccl.store.FileStore;
import java.nio.file.Path;
import java.util.Optional;

/** Lists the probes, each with its number of processes, or runs one process of one probe. */
public final class Main {
    private Main() {}

    public static void main(String[] args) {
        if (args.length == 1 && args[0].equals("list")) {
            Probe.ALL.forEach(probe -> System.out.println(probe.name() + " " + probe.layout().processes));
            return;
        }
        Optional<Probe> probe = Probe.ALL.stream()
                .filter(each -> args.length == 3 && each.name().equals(args[0]) && args[1].matches("[01]"))
                .findFirst();
        if (probe.isEmpty()) {
            System.err.println("usage: Main list | Main PROBE RANK MEETING_FILE");
            System.exit(2);
        }
        try {
            run(probe.get(), Integer.parseInt(args[1]), Path.of(args[2]));
            Rank.exit();
        } catch (RuntimeException | LinkageError e) {
            System.err.println("rank " + args[1] + " could not finish the probe: " + e);
            Runtime.getRuntime().halt(1);
        }
    }

    private static void run(Probe probe, int number, Path meeting) {
        NativeLibrary.load();
        probe.variables().forEach(Linux::setEnvIfAbsent);
        Libraries.loadNccl();
        int gpus = Cuda.busIds().size();
        Layout layout = probe.layout();
        if (layout.separatesHosts(gpus)) {
            Linux.setEnvIfAbsent("NCCL_HOSTID", "jccl-host-" + number);
            Linux.setEnvIfAbsent("NCCL_NET", "Socket");
        }
        Findings findings = new Findings(number == 0);
        if (gpus < layout.gpusNeeded) {
            findings.notProbed(probe.name(), "it needs " + layout.gpusNeeded + " GPUs");
            return;
        }
        Rank rank = new Rank(number, layout.processes, layout.gpuOf(number, gpus), FileStore.open(meeting), findings);
        probe.body().accept(rank);
        // Rank 1 stays alive until rank 0 has seen everything.
        rank.meet();
    }
}
