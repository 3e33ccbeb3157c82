package io.jccl.packaging;

import io.jccl.testing.Job;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** A machine with two emulated GPUs and the runtime of only one version of CUDA, whatever this machine has. */
record CudaMachine(Path libraries) {
    static CudaMachine withRuntime(int major, Path scratch) throws IOException {
        Path emulator = Job.emulatorLibraries();
        Path libraries = Files.createTempDirectory(scratch, "cuda" + major);
        for (String library : List.of("libcuda.so.1", "libcudart.so." + major, "libnccl.so.2")) {
            Files.copy(emulator.resolve(library), libraries.resolve(library));
        }
        // An empty file ends the dynamic linker's search before it reaches an installed runtime.
        Files.createFile(libraries.resolve("libcudart.so." + (major == 12 ? 13 : 12)));
        return new CudaMachine(libraries);
    }

    /** Returns the output of a job that must succeed. */
    String run(Job job) {
        String hideToolkits = "for each in /usr/local/cuda*; do [ ! -d $each ] || mount -t tmpfs none $each; done";
        return job.env("LD_LIBRARY_PATH", libraries.toString())
                .env("JCCL_EMULATOR_GPUS", "2")
                .under("unshare", "--mount", "sh", "-ec", hideToolkits + "; exec \"$@\"", "cuda-machine")
                .run()
                .succeeded();
    }
}
