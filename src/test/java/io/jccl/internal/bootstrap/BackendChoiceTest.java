package io.jccl.internal.bootstrap;

import static io.jccl.BackendKind.HOST;
import static io.jccl.BackendKind.NCCL;
import static io.jccl.internal.bootstrap.FakeRank.on;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.jccl.JcclException;
import java.util.List;
import org.junit.jupiter.api.Test;

class BackendChoiceTest {
    @Test
    void aRankTakesTheGpuOfItsPlaceOnItsMachine() {
        assertThat(choose(on("a").sees(0, 1), on("b").sees(0, 1), on("b").sees(0, 1), on("a").sees(0, 1)))
                .isEqualTo(nccl(0, 0, 1, 1));
    }

    @Test
    void theLaunchersLocalRankBeatsThatPlaceAndTheProgramsChoiceBeatsBoth() {
        assertThat(choose(
                        on("a").sees(0, 1, 2, 3).localRank(2),
                        on("a").sees(0, 1, 2, 3).localRank(3).device(0)))
                .isEqualTo(nccl(2, 0));
    }

    @Test
    void aRankThatSeesOneGpuTakesIt() {
        assertThat(choose(on("a").sees(5).localRank(0), on("a").sees(4).localRank(1)))
                .isEqualTo(nccl(0, 0));
    }

    @Test
    void gpusAreSharedOnlyWhenNcclHasBeenToldToAllowIt() {
        assertThat(choose(
                        on("a").sees(0, 1).mayShare(),
                        on("a").sees(0, 1).mayShare(),
                        on("a").sees(0, 1).mayShare()))
                .isEqualTo(nccl(0, 1, 0));
        assertObstacle("ranks 0 and 1 on a would share the GPU at bus3", on("a").sees(3), on("a").sees(3));
        assertObstacle("ranks 0 and 1 on a would share the GPU at bus0", on("a").sees(0, 1), on("a").sees(1, 0));
    }

    @Test
    void moreRanksThanGpusAreNamed() {
        assertObstacle(
                "ranks 0, 2-3 on a see 2 GPUs, which leaves none for rank 3",
                on("a").sees(0, 1),
                on("b").sees(0, 1),
                on("a").sees(0, 1),
                on("a").sees(0, 1));
    }

    @Test
    void oneRanksProblemDecidesForAll() {
        assertObstacle("on rank 1 (b), there is no driver", on("a").sees(0), on("b"));
        assertObstacle("on rank 0 (a), NCCL is too old", on("a").hasGpuBut("NCCL is too old"));
        assertObstacle(
                "rank 0 (a) asks for GPU 2 but sees only 2", on("a").sees(0, 1).device(2));
    }

    @Test
    void theHostNeedsNoWarningWhenThereIsNoGpuOrItWasAskedFor() {
        assertThat(List.of(
                        choose(on("a"), on("b")),
                        choose(on("a").sees(0), on("b").sees(0).asksFor(HOST))))
                .allSatisfy(choice -> {
                    assertThat(choice.kind()).isEqualTo(HOST);
                    assertThat(choice.ordinals()).isEmpty();
                    assertThat(choice.warning()).isEmpty();
                });
    }

    @Test
    void ranksThatAskForDifferentBackEndsAreNamed() {
        assertThatExceptionOfType(JcclException.class)
                .isThrownBy(() -> choose(on("a"), on("b").asksFor(NCCL), on("c").asksFor(HOST)))
                .withMessageStartingWith("rank 1 (b) asks for the NCCL back end but rank 2 (c) asks for HOST");
    }

    /** An obstacle is a warning when the choice is left open, and an error once any rank asks for NCCL. */
    private static void assertObstacle(String obstacle, FakeRank... ranks) {
        BackendChoice automatic = choose(ranks);
        assertThat(automatic.kind()).isEqualTo(HOST);
        assertThat(automatic.warning()).contains(obstacle, "JCCL_BACKEND=host");
        ranks[ranks.length - 1].asksFor(NCCL);
        assertThatExceptionOfType(JcclException.class)
                .isThrownBy(() -> choose(ranks))
                .withMessageContaining(obstacle);
    }

    private static BackendChoice nccl(Integer... ordinals) {
        return new BackendChoice(NCCL, List.of(ordinals), "", true);
    }

    private static BackendChoice choose(FakeRank... ranks) {
        List<Profile> profiles = FakeRank.job(ranks);
        List<String> hosts = profiles.stream().map(Profile::host).toList();
        return BackendChoice.make(profiles, hosts.stream().map(hosts::indexOf).toList());
    }
}
