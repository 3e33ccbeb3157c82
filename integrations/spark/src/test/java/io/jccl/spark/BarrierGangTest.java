package io.jccl.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;

class BarrierGangTest {
    @Test
    void aGpusAddressIsItsPlaceAmongTheVisibleOnesOrElseItsOrdinal() {
        assertThat(BarrierGang.cudaOrdinal("3", null)).isEqualTo(3);
        assertThat(BarrierGang.cudaOrdinal("3", "2, 3")).isEqualTo(1);
        assertThat(BarrierGang.cudaOrdinal("0", "2,3")).isZero();
        assertThat(BarrierGang.cudaOrdinal("GPU-b", "GPU-a,GPU-b")).isEqualTo(1);
    }

    @Test
    void anAddressThatNamesNoGpuIsRefused() {
        assertThatThrownBy(() -> BarrierGang.cudaOrdinal("GPU-b", null))
                .hasMessageContaining("\"GPU-b\"; its discovery script must report numbers");
    }
}
