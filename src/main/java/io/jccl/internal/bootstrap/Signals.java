package io.jccl.internal.bootstrap;

import io.jccl.internal.os.Host;
import io.jccl.internal.os.Linux;
import io.jccl.internal.os.Log;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * The JVM handles {@code SIGSEGV} in normal operation. MPI and NCCL's network plugins load transports that replace the
 * handler with their own, unless a variable forbids it.
 */
public final class Signals {
    /** A transport has replaced the JVM's handler. */
    public record Conflict(String problem, String remedy) {}

    private record Transport(String name, String library, String variable, String value) {}

    private static final List<Transport> TRANSPORTS = List.of(
            new Transport("UCX", "libucs", "UCX_ERROR_SIGNALS", ""),
            new Transport("PSM", "libinfinipath", "IPATH_NO_BACKTRACE", "1"),
            new Transport("PSM2", "libpsm2", "HFI_NO_BACKTRACE", "1"));

    private static final AtomicBoolean WARNED = new AtomicBoolean();

    private Signals() {}

    public static @Nullable Conflict conflict() {
        String handler = Host.IS_LINUX ? Linux.segvHandlerLibrary() : null;
        for (Transport transport : TRANSPORTS) {
            if (handler != null && handler.startsWith(transport.library(), handler.lastIndexOf('/') + 1)) {
                String setting = transport.variable() + "=" + transport.value();
                return new Conflict(
                        transport.name() + " has taken SIGSEGV from the JVM, which may now crash at any time",
                        "export " + setting + " before the job starts, or give Open MPI's mpirun -x " + setting);
            }
        }
        return null;
    }

    /** Sets the variables that the user has not. It is too late for a transport that is already loaded. */
    static void protect() {
        for (Transport transport : TRANSPORTS) {
            Linux.setEnvIfAbsent(transport.variable(), transport.value());
        }
    }

    /** Warns at most once in a process. */
    static void warnOfConflict() {
        Conflict conflict = conflict();
        if (conflict != null && !WARNED.getAndSet(true)) {
            Log.warning(conflict.problem() + "; " + conflict.remedy());
        }
    }
}
