package io.jccl.internal.bootstrap;

import io.jccl.testing.Job;
import io.jccl.testing.Overlapped;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Overlapped
class StoreSecrecyIT {
    @Test
    void aReaderOfEveryKeyDoesNotLearnNcclsId(@TempDir Path folder) {
        Job.main(StoreReader.class, folder.toString()).emulatedGpus(2).run().succeeded();
    }
}
