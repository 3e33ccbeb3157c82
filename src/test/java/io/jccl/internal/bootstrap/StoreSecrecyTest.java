package io.jccl.internal.bootstrap;

import io.jccl.BackendKind;
import java.nio.file.Path;
import java.util.Set;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class StoreSecrecyTest {
    static Set<String> launchers() {
        return StoreReader.LAUNCHERS.keySet();
    }

    @ParameterizedTest
    @MethodSource("launchers")
    void aReaderOfEveryKeyLearnsNothingThatAdmitsIt(String launcher, @TempDir Path folder) {
        StoreReader.assertLearnsNothing(launcher, BackendKind.HOST, folder);
    }
}
