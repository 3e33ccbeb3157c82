package io.jccl.internal.communicator;

import io.jccl.internal.job.CommunicatorStatus;
import io.jccl.internal.spi.Backend;

/** What the faces of one communicator share. */
public record Parts(Members members, IssueLock guard, CommunicatorStatus health, Backend backend, CallQueue dispatcher) {
    public static Parts of(CommunicatorStatus health, Backend backend) {
        Members members = new Members(health.member, health.ranks.length, backend.device());
        IssueLock guard = new IssueLock(health);
        return new Parts(members, guard, health, backend, new CallQueue(members, guard, health, backend));
    }
}
