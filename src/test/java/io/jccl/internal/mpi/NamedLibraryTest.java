package io.jccl.internal.mpi;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jccl.JcclException;
import io.jccl.internal.os.NativeLibrary;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class NamedLibraryTest {
    @ParameterizedTest
    @CsvSource({"/no/such/libmpi.so, No such file", "libm.so.6, it is not an MPI library"})
    void aLibraryThatWillNotDoIsAnErrorAndNoOtherIsTried(String file, String reason) {
        NativeLibrary.load();
        assertThatThrownBy(() -> Binding.AUTO.load(file))
                .isInstanceOf(JcclException.class)
                .hasMessageContainingAll("JCCL_MPI_LIBRARY is \"" + file, reason);
    }
}
