package io.jccl.internal.core;

import io.jccl.internal.spi.Backend;

/** What the faces of one communicator share. */
record Parts(Members members, Guard guard, Health health, Backend backend, Dispatcher dispatcher) {
    static Parts of(Health health, Backend backend) {
        Members members = new Members(health.member, health.ranks.length, backend.device());
        Guard guard = new Guard(health);
        return new Parts(members, guard, health, backend, new Dispatcher(members, guard, health, backend));
    }
}
