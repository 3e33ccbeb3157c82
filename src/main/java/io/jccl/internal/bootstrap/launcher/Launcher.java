package io.jccl.internal.bootstrap.launcher;

import io.jccl.internal.bootstrap.rendezvous.Applicant;
import io.jccl.internal.bootstrap.rendezvous.Launch;
import io.jccl.internal.bootstrap.rendezvous.RankAssignment;

/** Something that started this process and numbered it. */
interface Launcher {
    RankAssignment place();

    /** One without MPI, whose ranks meet at a port unless the job names another way. */
    interface WithStore extends Launcher {
        Launch open(Applicant self, boolean ownsProcesses);
    }
}
