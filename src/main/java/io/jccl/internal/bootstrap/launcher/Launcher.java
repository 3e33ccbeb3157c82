package io.jccl.internal.bootstrap.launcher;

import io.jccl.internal.bootstrap.rendezvous.Launch;
import io.jccl.internal.bootstrap.rendezvous.RankAssignment;
import io.jccl.internal.bootstrap.rendezvous.StartupDeadline;
import io.jccl.internal.bootstrap.settings.Settings;

/** Something that started this process and numbered it. */
interface Launcher {
    RankAssignment place();

    /** Brings the ranks together in this launcher's own way, for a job that names no other. */
    Launch open(Settings settings, StartupDeadline deadline);
}
