package io.jccl.internal.bootstrap;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import org.junit.jupiter.api.Test;

class NcclSiteTest {
    private static final long GIB = 1L << 30;

    @Test
    void ncclConnectsInInitOnlyIfEveryMachineHasRoomForAllOfItsRanks() {
        assertThat(choose(site("a", GIB, ""), site("b", GIB, ""))).isEqualTo("0");
        assertThat(choose(site("a", GIB, ""), site("a", GIB, ""))).isEqualTo("1");
        assertThat(choose(site("a", 100 * GIB, ""), site("b", 64 << 20, ""))).isEqualTo("1");
    }

    @Test
    void oneRanksSettingHoldsForAllUnlessAnotherContradictsIt() {
        assertThat(choose(site("a", 0, ""), site("a", 0, "0"))).isEqualTo("0");
        assertThat(choose(site("a", 100 * GIB, "1"), site("a", 100 * GIB, ""))).isEqualTo("1");
        assertThatThrownBy(() -> choose(site("a", GIB, "1"), site("b", GIB, "0")))
                .hasMessageStartingWith("NCCL_RUNTIME_CONNECT is 0 on rank 1 but 1 on rank 0");
    }

    @Test
    void onlyRanksOfOneHostThatMayShareMemoryAvoidTheNetwork() {
        NcclSite plain = site("a", GIB, "");
        assertThat(NcclSite.needsNetwork(List.of(plain, plain))).isFalse();
        assertThat(List.of(
                        new NcclSite("b", "a", GIB, false, ""),
                        new NcclSite("a", "b", GIB, false, ""),
                        new NcclSite("a", "a", GIB, true, "")))
                .allMatch(other -> NcclSite.needsNetwork(List.of(plain, other)));
    }

    private static NcclSite site(String machine, long shmFreeBytes, String runtimeConnect) {
        return new NcclSite(machine, machine, shmFreeBytes, false, runtimeConnect);
    }

    private static String choose(NcclSite... sites) {
        return NcclSite.chooseRuntimeConnect(List.of(sites));
    }
}
