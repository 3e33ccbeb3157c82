package io.jccl.startup;

import io.jccl.BackendKind;
import io.jccl.Communicator;
import io.jccl.Jccl;
import io.jccl.JcclException;
import io.jccl.Options;
import io.jccl.ReduceOp;
import io.jccl.testing.Job;
import java.util.List;
import java.util.stream.Stream;

/** A rank that joins once for each back end in its arguments, and prints a line on how that went. */
final class Join {
    private Join() {}

    public static void main(String[] backends) {
        for (String backend : backends) {
            try (Communicator world = Jccl.init(Options.defaults().withBackend(BackendKind.valueOf(backend)))) {
                long sum = world.allReduceLong(world.rank() + 1, ReduceOp.SUM);
                System.out.println("joined: rank " + world.rank() + ", local " + world.localRank() + " of "
                        + world.localSize() + ", " + world.device() + ", "
                        + world.masterAddress().getHostAddress() + ", sum " + sum);
            } catch (JcclException e) {
                System.out.println("refused: " + e.getMessage());
            }
        }
    }

    static Job with(BackendKind... backends) {
        return Job.main(Join.class, Stream.of(backends).map(Enum::name).toArray(String[]::new));
    }

    /** Lines such as "rank 1, local 0 of 1, cuda:0, 127.0.0.1, sum 3". */
    static List<String> joined(String output) {
        return Jobs.find("joined: (.*)", output);
    }

    static List<String> refused(String output) {
        return Jobs.find("refused: (.*)", output);
    }
}
