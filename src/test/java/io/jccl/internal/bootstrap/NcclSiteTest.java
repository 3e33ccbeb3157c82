package io.jccl.internal.bootstrap;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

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

    @ParameterizedTest
    @CsvSource({"aab, 1", "aabb, 1", "abcc, 1", "aaa, 0", "abc, 0", "a, 0"})
    void nccl231ConnectsLazilyIfAnySplitCouldHaveOneRankOnAMachineAndSeveralOnAnother(String machines, String lazy) {
        assertThat(chooseWithRoom(machines, "", false, true)).isEqualTo(lazy);
        assertThat(chooseWithRoom(machines, "", false, false)).isEqualTo("0");
    }

    @Test
    void aSettingWithWhichInitWouldHangIsRefused() {
        assertThat(chooseWithRoom("aabb", "0", false, true)).isEqualTo("0");
        assertThat(chooseWithRoom("ab", "0", false, true)).isEqualTo("0");
        assertThatThrownBy(() -> chooseWithRoom("aab", "0", false, true))
                .hasMessageContainingAll("NCCL_RUNTIME_CONNECT is 0 on rank 0", "NCCL 2.31 hangs", "set to 1");
    }

    @Test
    void ncclConnectsLazilyWhereSplitsIntoPairsCouldExhaustAnNvSwitch() {
        assertThat(chooseWithRoom("aaaaaaabbbbbbb", "", true, false)).isEqualTo("0");
        assertThat(chooseWithRoom("abbbbbbbb", "", true, false)).isEqualTo("1");
        assertThat(chooseWithRoom("abbbbbbbb", "", false, false)).isEqualTo("0");
    }

    @ParameterizedTest
    @CsvSource({"true, false, 1", "false, true, 1", "false, false, 0"})
    void aProcessThatMayJoinLargerJobsChoosesForThoseToo(boolean multicast, boolean nccl231, String lazy) {
        NcclSite site = new NcclSite("a", "a", 100 * GIB, false, "", multicast, nccl231);

        assertThat(NcclSite.chooseRuntimeConnect(List.of(site, site), false)).isEqualTo(lazy);
    }

    @Test
    void onlyRanksOfOneHostThatMayShareMemoryAvoidTheNetwork() {
        NcclSite plain = site("a", GIB, "");
        assertThat(NcclSite.needsNetwork(List.of(plain, plain))).isFalse();
        assertThat(List.of(
                        new NcclSite("b", "a", GIB, false, "", false, false),
                        new NcclSite("a", "b", GIB, false, "", false, false),
                        new NcclSite("a", "a", GIB, true, "", false, false)))
                .allMatch(other -> NcclSite.needsNetwork(List.of(plain, other)));
    }

    private static NcclSite site(String machine, long shmFreeBytes, String runtimeConnect) {
        return new NcclSite(machine, machine, shmFreeBytes, false, runtimeConnect, false, false);
    }

    /** One rank for each letter, with equal letters on one machine. */
    private static String chooseWithRoom(String machines, String runtimeConnect, boolean multicast, boolean nccl231) {
        return choose(machines.chars()
                .mapToObj(Character::toString)
                .map(machine -> new NcclSite(machine, machine, 100 * GIB, false, runtimeConnect, multicast, nccl231))
                .toArray(NcclSite[]::new));
    }

    private static String choose(NcclSite... sites) {
        return NcclSite.chooseRuntimeConnect(List.of(sites), true);
    }
}
