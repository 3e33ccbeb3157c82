package io.jccl.startup;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.testing.Job;
import io.jccl.testing.Overlapped;
import java.io.File;
import java.nio.file.Path;
import java.util.List;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Programs that use {@code mpi.*} themselves. */
@Overlapped
class MpiProgramIT {
    @TempDir
    static Path classes;

    private static String classPath;

    @BeforeAll
    static void compile() {
        classPath = String.join(
                File.pathSeparator,
                classes.toString(),
                Job.JAR.toString(),
                Job.mpiFolder().resolve("mpi.jar").toString());
        String[] arguments = {"-cp", classPath, "-d", classes.toString(), "src/test/resources/startup/UsesMpi.java"};
        assertThat(ToolProvider.getSystemJavaCompiler().run(null, null, null, arguments))
                .isZero();
    }

    @Test
    void aProgramThatStartsMpiKeepsItAcrossJobsAndFinalizesIt() {
        String output =
                program("own").mpirun(2).env("JCCL_BACKEND", "host").run().succeeded();

        assertThat(reports(output))
                .containsExactlyInAnyOrder(
                        "0 is 0 of 2 on host, sum 3",
                        "0 is 0 of 2 on host, sum 3",
                        "1 is 1 of 2 on host, sum 3",
                        "1 is 1 of 2 on host, sum 3");
        assertThat(Join.refused(output)).hasSize(2).allMatch(message -> message.contains("MPI has been finalized"));
    }

    @Tag("slow")
    @Test
    void aProgramMayUseTheMpiThatJcclStartedUntilItExits() {
        String output =
                program("borrowed").mpirun(2).env("JCCL_BACKEND", "host").run().succeeded();

        assertThat(reports(output))
                .containsExactlyInAnyOrder("0 is 0 of 2 on host, sum 3", "1 is 1 of 2 on host, sum 3");
    }

    @Tag("slow")
    @Test
    void aCommunicatorsMembersMakeAJobUnderItsRanksAndKeepTheLaunchersGpus() {
        String output = program("part").mpirun(3).emulatedGpus(3).run().succeeded();

        assertThat(reports(output))
                .containsExactlyInAnyOrder("2 is 0 of 2 on cuda:2, sum 5", "1 is 1 of 2 on cuda:1, sum 5");
        assertThat(Join.refused(output)).hasSize(2).allMatch(message -> message.contains("has been freed"));
    }

    private static Job program(String name) {
        return Job.command(Job.JAVA, "-cp", classPath, "UsesMpi", name);
    }

    private static List<String> reports(String output) {
        return Jobs.find("MPI rank (.*)", output);
    }
}
