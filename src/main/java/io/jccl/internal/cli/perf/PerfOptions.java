package io.jccl.internal.cli.perf;

import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The flags that say how {@code perf} starts and what it reports. A {@link PerfPlan} has those that say which calls it makes.
 *
 * @param program the name of nccl-tests' program for the same sweep
 * @param timeoutSeconds 0 leaves JCCL's own timeout
 * @param cpuTime whether the time column leaves out the wait for queued calls
 * @param arguments the command line, for the JSON file
 */
record PerfOptions(
        String program,
        int threads,
        int gpus,
        boolean parallelInit,
        int timeoutSeconds,
        boolean cpuTime,
        boolean timestamps,
        @Nullable Path json,
        List<String> arguments) {
    /** Each GPU gets a rank and a thread of its own, however the two flags divide them. */
    int ranksPerProcess() {
        return threads * gpus;
    }
}
