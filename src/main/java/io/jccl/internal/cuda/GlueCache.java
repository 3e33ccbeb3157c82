package io.jccl.internal.cuda;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.WRITE;

import io.jccl.JcclException;
import io.jccl.internal.os.Host;
import java.io.IOException;
import java.net.JarURLConnection;
import java.net.URL;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import org.bytedeco.javacpp.Loader;

/**
 * Chooses the folder into which JavaCPP unpacks its glue. JavaCPP's own choice is the home folder, which on a cluster
 * is often full, mounted {@code noexec} or without locks, and it never tries a second one after a failure.
 */
final class GlueCache {
    static final String PROPERTY = "org.bytedeco.javacpp.cachedir";

    /** The glue's resources, with a place for the platform's name. */
    private static final List<String> GLUE = List.of(
            "/org/bytedeco/javacpp/%s/libjnijavacpp.so",
            "/org/bytedeco/cuda/%s/libjnicudart.so", "/org/bytedeco/cuda/%s/libjninccl.so");

    /** The size of the glue for JavaCPP, CUDA and NCCL, rounded up. */
    private static final int GLUE_BYTES = 4 << 20;

    private static final FileAttribute<Set<PosixFilePermission>> OWNER_ONLY =
            PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------"));

    private GlueCache() {}

    /** Points JavaCPP at the first folder that works, unless the user has named one. With none, JavaCPP chooses. */
    static void choose() {
        if (System.getProperty(PROPERTY) != null || System.getProperty("org.bytedeco.javacpp.cacheDir") != null) {
            return;
        }
        String own = "jccl-" + System.getProperty("user.name");
        Path home = Path.of(System.getProperty("user.home"));
        String version = glueVersion();
        for (Path base : List.of(Path.of(System.getProperty("java.io.tmpdir"), own), home, Path.of("/dev/shm", own))) {
            Path cache = base.resolve(".javacpp/cache").resolve("jccl-" + version);
            if (works(cache, base, !base.equals(home))) {
                System.setProperty(PROPERTY, cache.toString());
                return;
            }
        }
    }

    /**
     * JavaCPP names its folders after the jar's file, and overwrites glue whose size or date differs from the jar's. Two
     * programs that are both called {@code app.jar} would load each other's glue, or half of it, if they shared a cache.
     * The same holds for the libraries of any other preset that is shaded into those jars.
     */
    private static String glueVersion() {
        List<Long> facts = new ArrayList<>();
        String platform = Loader.Detector.getPlatform();
        for (String resource : GLUE) {
            URL url = GlueCache.class.getResource(resource.formatted(platform));
            try {
                if (url != null && url.openConnection() instanceof JarURLConnection jar) {
                    jar.getJarFile().stream()
                            .filter(entry ->
                                    !entry.isDirectory() && entry.getName().contains("/" + platform))
                            .forEach(entry -> facts.addAll(List.of(entry.getCrc(), entry.getSize(), entry.getTime())));
                }
            } catch (IOException e) {
                throw new JcclException("JavaCPP's glue cannot be read from " + url + ": " + e, e);
            }
        }
        return HexFormat.of().toHexDigits(facts.hashCode());
    }

    /** Does to a file what JavaCPP will do to the glue. Only writing shows a quota. */
    private static boolean works(Path cache, Path base, boolean amongOtherUsers) {
        Path probe = cache.resolve(".probe-" + HexFormat.of().formatHex(Host.randomBytes(12)));
        try {
            Files.createDirectories(cache, OWNER_ONLY);
            try {
                try (FileChannel file = FileChannel.open(probe, Set.of(CREATE_NEW, WRITE), OWNER_ONLY)) {
                    file.lock().release();
                    for (ByteBuffer zeros = ByteBuffer.allocate(GLUE_BYTES / 64); file.position() < GLUE_BYTES; ) {
                        file.write(zeros.clear());
                    }
                }
                return Files.isExecutable(probe) && (!amongOtherUsers || isPrivate(base, probe));
            } finally {
                Files.deleteIfExists(probe);
            }
        } catch (IOException e) {
            return false;
        }
    }

    /** The folder's name can be guessed, and code is run from it, so another user must not have made it. */
    private static boolean isPrivate(Path folder, Path ownFile) throws IOException {
        PosixFileAttributes attributes = Files.readAttributes(folder, PosixFileAttributes.class, NOFOLLOW_LINKS);
        return attributes.isDirectory()
                && attributes.owner().equals(Files.getOwner(ownFile))
                && OWNER_ONLY.value().containsAll(attributes.permissions());
    }
}
