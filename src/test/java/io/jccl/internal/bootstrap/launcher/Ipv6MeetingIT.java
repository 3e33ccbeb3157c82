package io.jccl.internal.bootstrap.launcher;

import static io.jccl.internal.bootstrap.rendezvous.Exchanges.verify;
import static io.jccl.testing.Rig.freePort;
import static io.jccl.testing.Rig.threads;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** It needs IPv6 on loopback, which many containers that only build the library lack. */
class Ipv6MeetingIT {
    @ParameterizedTest
    @ValueSource(strings = {"MASTER_ADDR=::1", "MASTER_ADDR=[::1]", "JCCL_INIT_METHOD=tcp://[::1]:%d"})
    void theMasterMayBeAnIpv6Address(String master) {
        int port = freePort();
        String variables = " WORLD_SIZE=2 MASTER_PORT=" + port + " " + master.formatted(port);
        assertThat(threads(
                        2,
                        rank -> verify(
                                FakeProcess.open("RANK=" + rank + variables).rendezvous(), 1)))
                .containsExactly(0, 1);
    }
}
