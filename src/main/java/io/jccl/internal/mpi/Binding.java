package io.jccl.internal.mpi;

import io.jccl.JcclException;
import io.jccl.internal.os.Linux;

/** Which way to reach MPI: the values of {@code JCCL_MPI}. */
public enum Binding {
    AUTO,
    JAVA,
    NATIVE;

    /** Loads MPI without starting it. */
    Mpi load() {
        // These libraries take over SIGSEGV as they load, and the JVM needs that signal in normal running.
        Linux.setEnvIfAbsent("UCX_ERROR_SIGNALS", "");
        Linux.setEnvIfAbsent("IPATH_NO_BACKTRACE", "1");
        Linux.setEnvIfAbsent("HFI_NO_BACKTRACE", "1");
        try {
            return JavaBindings.find();
        } catch (JcclException e) {
            throw new JcclException("cannot load Open MPI's Java bindings: " + e.getMessage(), e);
        }
    }
}
