package io.jccl.launch;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.testing.Job;
import java.nio.file.Path;
import java.time.Duration;

/** Other launchers, as {@code mpi-launch/install-peers} leaves them, and private places to run them in. */
public final class Peers {
    private Peers() {}

    public static String file(String peer, String path) {
        Path file = Path.of(System.getProperty("user.home"), ".cache/jccl/peers", peer, path);
        assertThat(file).as("run mpi-launch/install-peers %s", peer).exists();
        return file.toString();
    }

    /** Runs a job on a machine of its own, named localhost, whose only network is loopback. */
    public static Job isolated(Job job) {
        // Open MPI 5 drops loopback if asked for it by name, and takes it if there is nothing else.
        return job.withoutEnv("OMPI_MCA_oob_tcp_if_include")
                .withoutEnv("OMPI_MCA_btl")
                .limit(Duration.ofMinutes(10))
                .under("sh", "-ec", "ip link set lo up; hostname localhost; \"$@\"", "isolated")
                .under("unshare", "--net", "--uts", "--pid", "--fork", "--mount-proc", "--kill-child");
    }

    /** Hides the installed {@code mpi.jar} from one job, which then sees Open MPI as Debian ships it. */
    static Job withoutMpiJar(Job job) {
        String script = "mount --bind /dev/null \"$(ompi_info --parsable --path libdir | cut -d: -f3-)/mpi.jar\"";
        return job.under("unshare", "--mount", "sh", "-ec", script + "; exec \"$@\"", "without-mpi-jar");
    }
}
