package io.jccl.internal.bootstrap.launcher;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.jccl.internal.bootstrap.Mutations;
import io.jccl.internal.bootstrap.settings.Environment.Value;
import java.util.Locale;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class NodeListTest {
    private record Sample(String list, String first) {}

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            head,gpu[08-10,12]    | head
            gpu-[008-010]         | gpu-008
            r[1-2]n[03-04]        | r1n03
            n[7,1-3]-ib,head      | n7-ib
            n[0-99999999999999]   | n0
            """)
    void theFirstHostKeepsItsZeros(String list, String first) {
        assertThat(firstHost(list)).isEqualTo(first);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"gpu[1-", "gpu[]", "gpu[1-]", "gpu[3-1]", "gpu[a]", "gpu1]", "a,,b", "a,b[[1]]", "n[1-2-3]"})
    void aMalformedListIsAnError(String list) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> firstHost(list))
                .withMessageContainingAll("SLURM_STEP_NODELIST", list, "a Slurm node list");
    }

    @Test
    void anyListGivesItsFirstHost() {
        Random random = new Random(3);
        for (int round = 0; round < 2000; round++) {
            Sample sample = randomList(random);
            assertThat(firstHost(sample.list())).as(sample.list()).isEqualTo(sample.first());
        }
    }

    @Test
    void aDamagedListIsRefusedByNameOrGivesAHostName() {
        Mutations.assertRefusedOrSound(
                4,
                (round, random) -> randomList(random).list(),
                list -> assertThat(firstHost(list)).as(list).matches("[A-Za-z0-9._-]+"),
                "SLURM_STEP_NODELIST");
    }

    private static Sample randomList(Random random) {
        StringBuilder list = new StringBuilder("gpu-");
        StringBuilder first = new StringBuilder(list);
        for (int brackets = random.nextInt(3); brackets > 0; brackets--) {
            String width = "%0" + (1 + random.nextInt(4)) + "d";
            int low = random.nextInt(200);
            String start = String.format(Locale.ROOT, width, low);
            list.append('[').append(start);
            list.append(random.nextBoolean() ? "-" + String.format(Locale.ROOT, width, low + random.nextInt(50)) : "");
            list.append(random.nextBoolean() ? "," + random.nextInt(999) : "").append("]n");
            first.append(start).append('n');
        }
        return new Sample(
                list + (random.nextBoolean() ? "," + randomList(random).list() : ""), first.toString());
    }

    private static String firstHost(String list) {
        return NodeList.firstHost(new Value("SLURM_STEP_NODELIST", list));
    }
}
