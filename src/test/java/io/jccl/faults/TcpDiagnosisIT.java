package io.jccl.faults;

import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;

/** The same scenarios, with two hosts that talk over TCP. Its static methods hide those that it inherits. */
@Tag("slow")
class TcpDiagnosisIT extends DiagnosisIT {
    TcpDiagnosisIT(Setup setup) {
        super(setup);
    }

    static List<Setup> setups() {
        return List.of(Setup.TCP);
    }

    @BeforeAll
    static void start() throws IOException {
        startJobs(setups());
    }
}
