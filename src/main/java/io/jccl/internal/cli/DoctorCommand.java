package io.jccl.internal.cli;

import io.jccl.Communicator;
import io.jccl.Jccl;
import io.jccl.JcclException;
import io.jccl.Options;
import io.jccl.internal.bootstrap.Choices;
import io.jccl.internal.bootstrap.Environment;
import io.jccl.internal.bootstrap.Settings;
import io.jccl.internal.cli.DoctorFinding.Level;
import io.jccl.internal.core.Team;
import io.jccl.internal.os.Host;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;

/** The {@code doctor} command. Rank 0 reports for the job; if the job does not start, each rank reports for itself. */
@Command(
        name = "doctor",
        mixinStandardHelpOptions = true,
        description = {
            "Shows what was found (MPI, CUDA, NCCL, interfaces, shared memory, core binding) and how to mend what was not.",
            "Run it as you run your program, with the same launcher and JVM flags. Warnings leave the exit status 0."
        })
final class DoctorCommand implements Callable<Integer> {
    /** Someone who asks a doctor does not want to wait the usual ten minutes to hear of a hang. */
    private static final Duration TIMEOUT = Duration.ofSeconds(30);

    private final List<DoctorFinding> findings = new ArrayList<>();

    @Override
    public Integer call() {
        Environment environment = Environment.ofProcess();
        Options options = Options.defaults();
        try {
            findings.addAll(
                    DoctorProbes.run(Settings.resolve(Choices.NONE, environment).interfaces()));
            try (Communicator world =
                    Jccl.init(environment.setting("JCCL_TIMEOUT") == null ? options.withTimeout(TIMEOUT) : options)) {
                return reportTogether(world);
            }
        } catch (IllegalArgumentException e) {
            if (findings.isEmpty()) {
                findings.addAll(DoctorProbes.run(null));
            }
            reportAlone("settings", e, "correct or unset it");
            return Session.USAGE;
        } catch (JcclException e) {
            reportAlone("start-up", e, "mend what is marked here, or look the message up in docs/troubleshooting.md");
            return Session.FAILED;
        }
    }

    private int reportTogether(Communicator world) {
        String backend = world.backend().name().toLowerCase(Locale.ROOT);
        findings.add(DoctorFinding.ok(
                "start-up",
                world.size() + (world.size() == 1 ? " rank" : " ranks") + " on the " + backend + " back end; "
                        + ((Team) world).launch()));
        byte[][] all = world.allGatherBytes(thisRank(world.localSize()).encode());
        DoctorReport report = new DoctorReport(
                Arrays.stream(all).map(DoctorReport.Rank::decode).toList());
        if (world.isMain()) {
            System.out.print(report);
        }
        // A launcher ends the job at the first failing exit, and the report must be out by then.
        world.barrier();
        return report.hasProblem() ? Session.FAILED : Session.GOOD;
    }

    private void reportAlone(String subject, RuntimeException error, String remedy) {
        findings.add(new DoctorFinding(Level.PROBLEM, subject, String.valueOf(error.getMessage()), remedy));
        System.out.print("Process " + ProcessHandle.current().pid() + " on " + Host.name() + ", by itself:\n"
                + new DoctorReport(List.of(thisRank(1))));
    }

    private DoctorReport.Rank thisRank(int sharers) {
        return new DoctorReport.Rank(
                Host.name(),
                Host.bootId(),
                sharers,
                Runtime.getRuntime().maxMemory(),
                Host.totalMemoryBytes(),
                findings);
    }
}
