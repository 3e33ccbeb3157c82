package io.jccl;

import io.jccl.internal.cli.doctor.DoctorJob;

/**
 * The {@code doctor} command, for a program's own class path. It shows what each rank finds (MPI, CUDA, NCCL,
 * interfaces, shared memory, core binding) and how to mend what is missing.
 *
 * <pre>mpirun -np 4 java -cp app.jar io.jccl.Doctor</pre>
 */
public final class Doctor {
    private Doctor() {}

    /**
     * Joins a job and prints the report. Every rank must call it. It returns if it found at most warnings. Otherwise it
     * ends the JVM, with status 1 for a problem and 2 for a bad setting or argument.
     *
     * @param args none, or {@code --help}
     */
    public static void main(String[] args) {
        DoctorJob.main(args);
    }
}
