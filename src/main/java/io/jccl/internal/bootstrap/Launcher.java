package io.jccl.internal.bootstrap;

/** Something that started this process and numbered it. */
interface Launcher {
    Place place();

    /** Brings the ranks together in this launcher's own way, for a job that names no other. */
    Launch open(Settings settings, StartupDeadline deadline);
}
