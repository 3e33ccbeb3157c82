package io.jccl.startup;

import io.jccl.testing.Job;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;

/** What the start-up tests add to {@link Job}. */
final class Jobs {
    private Jobs() {}

    /** Runs shell commands first. Under {@code mpirun}, {@code $rank} is the rank. */
    static Job after(String commands, Job job) {
        // mpirun names this folder only when it starts java itself.
        return job.jvm("-Djava.library.path=" + Job.mpiFolder())
                .under("bash", "-ec", "rank=$OMPI_COMM_WORLD_RANK\n" + commands + "\nexec \"$@\"", "bash");
    }

    /** Runs shell commands, and then the job with its launcher, in new namespaces such as {@code --net}. */
    static Job isolated(String namespaces, String commands, Job job) {
        return job.under("bash", "-ec", commands + "\nexec \"$@\"", "bash")
                .under(("unshare " + namespaces).split(" ", -1));
    }

    /** Compiles a C file of {@code src/test/resources/startup} into a library in that folder, and returns its path. */
    static String library(String name, Path folder) {
        String library = folder.resolve(name + ".so").toString();
        String source = "src/test/resources/startup/" + name + ".c";
        Job.command("cc", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-o", library, source)
                .run()
                .succeeded();
        return library;
    }

    /** The first group of each match. */
    static List<String> find(String regex, String output) {
        return Pattern.compile(regex)
                .matcher(output)
                .results()
                .map(match -> match.group(1))
                .toList();
    }
}
