package io.jccl.store;

import static io.jccl.store.Stores.LONG;
import static io.jccl.store.Stores.bytes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jccl.JcclException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.FileTime;
import java.util.Arrays;
import java.util.HexFormat;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FileStoreTest {
    private static final int HEADER_BYTES = 20;

    /** Format 1: sets "a" to "1", sets "b" to "22", deletes "a". */
    private static final byte[] SAMPLE = HexFormat.of()
            .parseHex("4a43434c53544f52000000010102030405060708"
                    + "00000001000000012f45c64f61316ce14823"
                    + "0000000100000002b64c97f562323291b5c3ad"
                    + "00000001ffffffff86f9d63a61e8b7be43");

    private Path file;

    @BeforeEach
    void nameFile(@TempDir Path folder) {
        file = folder.resolve("store");
    }

    @Test
    void formatOneIsWrittenAndRead() throws IOException {
        Files.write(file, Arrays.copyOf(SAMPLE, HEADER_BYTES));
        try (FileStore store = FileStore.open(file)) {
            store.set("a", bytes("1"));
            store.set("b", bytes("22"));
            store.delete("a");
        }
        assertThat(file).hasBinaryContent(SAMPLE);
        try (FileStore store = FileStore.open(file)) {
            assertThat(store.contains("a")).isFalse();
            assertThat(store.get("b", LONG)).asString().isEqualTo("22");
        }
    }

    /** Release 0.1.0's own jar wrote the file. It also set "deleted" and deleted it, and set "replaced" twice. */
    @Test
    void aStoreThatRelease010WroteOpensAndTakesMore() throws IOException {
        try (InputStream stored = FileStoreTest.class.getResourceAsStream("release-0.1.0.store")) {
            Files.copy(stored, file);
        }
        byte[] everyByte = new byte[256];
        for (int i = 0; i < everyByte.length; i++) {
            everyByte[i] = (byte) i;
        }

        try (FileStore store = FileStore.open(file)) {
            assertThat(store.get("replaced", LONG)).asString().isEqualTo("second");
            assertThat(store.get("", LONG)).isEmpty();
            assertThat(store.withPrefix("job").get("cl\u00e9", LONG)).isEqualTo(everyByte);
            assertThat(store.get("leader", LONG)).asString().isEqualTo("rank 3");
            assertThat(store.contains("deleted")).isFalse();
            assertThat(store.add("counter", 1)).isEqualTo(-41);
        }
        try (FileStore again = FileStore.open(file)) {
            assertThat(again.add("counter", 0)).isEqualTo(-41);
        }
    }

    @Test
    void aFileCutAtAnyByteKeepsItsWholeRecordsAndTakesNewOnes() throws IOException {
        for (int length = 0; length < SAMPLE.length; length++) {
            Files.write(file, Arrays.copyOf(SAMPLE, length));
            try (FileStore writer = FileStore.open(file);
                    FileStore reader = FileStore.open(file)) {
                writer.set("", bytes(""));
                assertThat(reader.contains("")).as("cut at %d", length).isTrue();
                assertThat(reader.contains("a")).isEqualTo(length >= HEADER_BYTES + 18);
                assertThat(reader.contains("b")).isEqualTo(length >= HEADER_BYTES + 18 + 19);
            }
        }
    }

    @Test
    void damageBeforeTheLastRecordIsReported() throws IOException {
        for (int at = HEADER_BYTES; at < HEADER_BYTES + 18; at++) {
            byte[] damaged = SAMPLE.clone();
            damaged[at] ^= 4;
            assertRefusedUntouched(damaged, "the file is damaged at byte 20");
        }
    }

    @Test
    void foreignAndNewerFilesAreRefused() throws IOException {
        assertRefusedUntouched(bytes("x"), "the file is not a JCCL store");
        assertRefusedUntouched(bytes("the results of a week of computing\n"), "the file is not a JCCL store");
        byte[] newer = SAMPLE.clone();
        newer[11] = 2;
        assertRefusedUntouched(newer, "the file has format 2, and this JCCL reads format 1");
    }

    @Test
    void aReplacedFileIsReadFromItsStart() throws IOException {
        try (FileStore early = FileStore.open(file)) {
            early.set("old", bytes("1"));
            Files.delete(file);
            try (FileStore late = FileStore.open(file)) {
                late.set("new", bytes("longer than before"));
            }
            assertThat(early.contains("old")).isFalse();
            assertThat(early.contains("new")).isTrue();
        }
    }

    /** The rewritten file keeps its old time, as it does when all this happens within one tick of the kernel's clock. */
    @ParameterizedTest
    @CsvSource({"0, new", "0, longer than before", "1, new", "1, longer than before"})
    void aFileThatIsCutBackAndWrittenAgainIsReadAgain(int recordsKept, String value) throws IOException {
        try (FileStore reader = FileStore.open(file)) {
            for (int i = 0; i < recordsKept; i++) {
                reader.set("kept", bytes("1"));
            }
            long length = Files.size(file);
            reader.set("k", bytes("old"));
            reader.set("last", bytes("same"));
            FileTime modified = Files.getLastModifiedTime(file);

            rewriteFrom(length, value, bytes("same"));
            Files.setLastModifiedTime(file, modified);

            assertThat(reader.get("k", LONG)).asString().isEqualTo(value);
        }
    }

    @Test
    void aLongFileThatIsRewrittenWithTheSameEndIsReadAgain() throws IOException {
        try (FileStore reader = FileStore.open(file)) {
            reader.set("k", bytes("old"));
            reader.set("last", new byte[1 << 20]);
            Files.setLastModifiedTime(file, FileTime.fromMillis(0));
            assertThat(reader.get("k", LONG)).asString().isEqualTo("old");

            rewriteFrom(HEADER_BYTES, "new", new byte[1 << 20]);

            assertThat(reader.get("k", LONG)).asString().isEqualTo("new");
        }
    }

    private void rewriteFrom(long length, String value, byte[] last) throws IOException {
        try (FileChannel channel = FileChannel.open(file, StandardOpenOption.WRITE)) {
            channel.truncate(length);
        }
        try (FileStore writer = FileStore.open(file)) {
            writer.set("k", bytes(value));
            writer.set("last", last);
        }
    }

    @Test
    void aMissingFolderIsNamed() {
        assertThatThrownBy(() -> FileStore.open(file.resolve("inner")))
                .isInstanceOf(JcclException.class)
                .hasMessageEndingWith("there is no folder " + file);
    }

    private void assertRefusedUntouched(byte[] content, String reason) throws IOException {
        Files.write(file, content);
        assertThatThrownBy(() -> FileStore.open(file))
                .isInstanceOf(JcclException.class)
                .hasMessageContainingAll(file.toString(), reason);
        assertThat(file).hasBinaryContent(content);
    }
}
