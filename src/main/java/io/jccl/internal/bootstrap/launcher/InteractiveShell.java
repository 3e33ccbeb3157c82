package io.jccl.internal.bootstrap.launcher;

import io.jccl.internal.os.Ancestor;
import java.util.List;
import java.util.Set;

/** Tells a command that someone typed into a Slurm task's shell from one that every task runs. */
final class InteractiveShell {
    private static final Set<String> SHELLS =
            Set.of("sh", "ash", "bash", "csh", "dash", "fish", "ksh", "mksh", "tcsh", "zsh");
    private static final Set<String> OPTIONS_WITH_VALUE = Set.of("--rcfile", "--init-file", "-o", "-O");

    private InteractiveShell() {}

    /** Looks only within the task, since Slurm's daemons may themselves descend from someone's shell. */
    static boolean isAmong(List<Ancestor> ancestors) {
        for (Ancestor ancestor : ancestors) {
            String name = name(ancestor.command().get(0));
            if (ancestor.command().get(0).startsWith("slurmstepd") || name.startsWith("slurmstepd")) {
                return false;
            }
            if (SHELLS.contains(name) && ancestor.input().startsWith("/dev/pts/") && !hasScript(ancestor.command())) {
                return true;
            }
        }
        return false;
    }

    /** A login shell's name starts with a hyphen. */
    private static String name(String program) {
        return program.substring(Math.max(program.lastIndexOf('/') + 1, program.startsWith("-") ? 1 : 0));
    }

    /** A script's file and the text after {@code -c} are the only words that are not options. */
    private static boolean hasScript(List<String> command) {
        for (int at = 1; at < command.size(); at++) {
            if (!command.get(at).startsWith("-") && !OPTIONS_WITH_VALUE.contains(command.get(at - 1))) {
                return true;
            }
        }
        return false;
    }
}
