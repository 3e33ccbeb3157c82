package io.jccl.internal.mpi;

import io.jccl.JcclException;
import io.jccl.internal.os.Ancestor;
import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The MPI that started this process. Only its own library can talk to its launcher, and names do not tell libraries
 * apart: Open MPI 4 and 5 both call theirs {@code libmpi.so.40}.
 */
final class Installation {
    /** The programs that start ranks, all of which live in their installation's {@code bin}. */
    private static final List<String> LAUNCHERS =
            List.of("orterun", "orted", "prte", "prted", "prterun", "hydra_pmi_proxy", "mpispawn");

    private final boolean openMpi = isSet("OMPI_COMM_WORLD_SIZE");
    private final boolean mpich =
            !openMpi && !isSet("PRTE_LAUNCHED") && (isSet("PMI_SIZE") || isSet("PMI_ID") || isSet("PALS_RANKID"));
    private final @Nullable File prefix = findPrefix();

    /** The ABIs that the launcher's library may have, the likeliest first. */
    List<Abi> abis() {
        if (mpich) {
            // Flux speaks MPICH's protocol, and Open MPI 4 can speak it to Flux.
            return isSet("FLUX_JOB_ID")
                    ? List.of(Abi.MPICH, Abi.STANDARD, Abi.OPEN_MPI)
                    : List.of(Abi.MPICH, Abi.STANDARD);
        }
        return openMpi ? List.of(Abi.OPEN_MPI, Abi.STANDARD) : List.of(Abi.OPEN_MPI, Abi.MPICH, Abi.STANDARD);
    }

    /** The paths at which this installation has a library of that ABI. */
    List<String> libraries(Abi abi) {
        List<String> paths = new ArrayList<>();
        String multiarch = "lib/" + System.getProperty("os.arch").replace("amd64", "x86_64") + "-linux-gnu";
        for (String folder : prefix == null ? List.<String>of() : List.of("lib", "lib64", multiarch, "lib/release")) {
            for (String name : abi.files()) {
                File file = new File(new File(prefix, folder), name);
                if (file.isFile()) {
                    paths.add(file.getPath());
                }
            }
        }
        return paths;
    }

    /** Throws if a library of Open MPI's is known to be from another installation. */
    void requireOwn(File library) {
        if (mpich) {
            throw new JcclException("the launcher is MPICH's, which has none");
        }
        try {
            if (prefix != null && !library.toPath().toRealPath().startsWith(prefix.toPath())) {
                throw new JcclException(library + " does not belong to the launcher's MPI, which is in " + prefix);
            }
        } catch (IOException e) {
            throw new JcclException("cannot read " + library, e);
        }
    }

    /** Scripts may stand between the launcher and the JVM, so any ancestor will do. */
    private static @Nullable File findPrefix() {
        for (Ancestor ancestor : Ancestor.ofThisProcess()) {
            File program = new File(ancestor.program());
            File bin = program.getParentFile();
            if (bin != null && LAUNCHERS.contains(program.getName())) {
                return bin.getParentFile();
            }
        }
        return null;
    }

    private static boolean isSet(String variable) {
        return System.getenv(variable) != null;
    }
}
