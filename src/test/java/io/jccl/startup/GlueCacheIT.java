package io.jccl.startup;

import static io.jccl.BackendKind.AUTO;
import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.testing.Job;
import io.jccl.testing.Overlapped;
import java.io.IOException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.bytedeco.javacpp.Loader;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Where JavaCPP unpacks its glue. Each job has a home, a temporary folder and a {@code /dev/shm} of its own. */
@Overlapped
@Tag("slow")
class GlueCacheIT {
    private static final String OWN = "jccl-" + System.getProperty("user.name");

    @TempDir
    Path folder;

    @ParameterizedTest
    @ValueSource(strings = {"size=1m", "noexec"})
    void aFullOrNoexecHomeAndTemporaryFolderArePassedOver(String mountOption) throws IOException {
        assertRanFrom("/dev/shm/" + OWN, run("mount -o remount," + mountOption + " $disk", Join.with(AUTO)));
    }

    @Test
    void foldersWithoutLocksArePassedOver() throws IOException {
        String spoil =
                "export NO_LOCKS_UNDER=$disk LD_PRELOAD=\"$LD_PRELOAD " + Jobs.library("no_locks", folder) + "\"";
        assertRanFrom("/dev/shm/" + OWN, run(spoil, Join.with(AUTO)));
    }

    @Test
    void aHomeThatWorksIsNotTouched() throws IOException {
        assertRanFrom(folder + "/disk/tmp/" + OWN, run("true", Join.with(AUTO)));
    }

    @ParameterizedTest
    @ValueSource(strings = {"mkdir -m 700 %1$s; chown 54321 %1$s", "mkdir -m 777 %s"})
    void aFolderThatAnotherUserCouldFillIsPassedOver(String commands) throws IOException {
        assertRanFrom(folder + "/disk/home", run(commands.formatted("$disk/tmp/" + OWN), Join.with(AUTO)));
    }

    @Test
    void theUsersChoiceStandsAndItsFailureNamesTheSetting() throws IOException {
        Job job = Join.with(AUTO).jvm("-Dorg.bytedeco.javacpp.cachedir=" + folder + "/disk/chosen");
        assertThat(run("mount -o remount,noexec $disk", job))
                .containsPattern("running on the host .*failed to map segment.*-Dorg.bytedeco.javacpp.cachedir");
    }

    /** JavaCPP would unpack both programs' library to one path, because their jars have one name. */
    @Test
    void programsThatDifferInAnotherPresetGetFoldersOfTheirOwn() throws IOException {
        for (String version : List.of("old", "new")) {
            Path app = Files.createDirectory(folder.resolve(version)).resolve("app.jar");
            Files.copy(Job.JAR, app);
            try (FileSystem jar = FileSystems.newFileSystem(app)) {
                Path preset = jar.getPath("org/bytedeco/opencv", Loader.Detector.getPlatform());
                Files.writeString(Files.createDirectories(preset).resolve("libopencv_core.so.411"), version);
            }
            Job job = Job.command(Job.JAVA, "-Djava.io.tmpdir=" + folder, "-jar", app.toString());
            assertThat(job.emulatedGpus(1).run().succeeded()).contains("cuda:0");
        }
        assertThat(folder.resolve(OWN + "/.javacpp/cache").toFile().list()).hasSize(2);
    }

    /** Runs one rank on an emulated GPU after those commands, and then lists where NCCL's glue is. */
    private String run(String commands, Job job) throws IOException {
        Path disk = Files.createDirectory(folder.resolve("disk"));
        String script = """
                disk=%s
                mount -t tmpfs none $disk; mkdir $disk/home $disk/tmp; mount -t tmpfs none /dev/shm
                %s
                "$@"
                find $disk /dev/shm -name libjninccl.so -printf 'glue: %%p\\n'
                """.formatted(disk, commands);
        return job.jvm("-Duser.home=" + disk + "/home", "-Djava.io.tmpdir=" + disk + "/tmp")
                .under("unshare", "--mount", "sh", "-ec", script, "glue-cache")
                .emulatedGpus(1)
                .run()
                .succeeded();
    }

    private static void assertRanFrom(String base, String output) {
        assertThat(Join.joined(output)).as(output).singleElement().asString().contains("cuda:0");
        assertThat(Jobs.find("glue: (.*)/.javacpp/cache/", output)).containsExactly(base);
    }
}
