package io.jccl.internal.os;

import io.jccl.JcclException;
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.util.HexFormat;
import java.util.List;

/** Loads {@code libjccl} from the jar, through a file that exists only while it is being loaded. */
public final class NativeLibrary {
    private static volatile boolean loaded;

    private NativeLibrary() {}

    /** Loads it if need be. A failure is tried afresh each time, so that it never loses its cause. */
    public static void load() {
        if (!loaded) {
            loadOnce();
        }
    }

    public static boolean isLoaded() {
        return loaded;
    }

    private static synchronized void loadOnce() {
        if (loaded) {
            return;
        }
        refuseRelocation();
        byte[] library = read();
        StringBuilder attempts = new StringBuilder();
        // Clusters often mount one of these read-only, or forbid running code from it.
        for (String folder :
                List.of(System.getProperty("java.io.tmpdir"), "/dev/shm", System.getProperty("user.home"))) {
            try {
                loadThrough(
                        new File(folder, "libjccl-" + HexFormat.of().formatHex(Host.randomBytes(12)) + ".so"), library);
                loaded = true;
                return;
            } catch (IOException | UnsatisfiedLinkError e) {
                String glibc = Glibc.missingVersion(e);
                if (glibc != null) {
                    throw new JcclException(
                            "this machine's glibc is too old: JCCL's native library needs glibc " + glibc
                                    + "; run on a newer system, or in a container that has one",
                            e);
                }
                attempts.append("\n  ").append(folder).append(": ").append(e.getMessage());
            }
        }
        throw new JcclException("cannot load JCCL's native library; set java.io.tmpdir to a folder that can be written "
                + "and run from. Tried:" + attempts);
    }

    /** JNI finds a function by its class's full name, so the library would load and then fail at the first call. */
    private static void refuseRelocation() {
        // In pieces, because relocation also rewrites strings that name the package.
        String root = String.join(".", "io", "jccl");
        if (!NativeLibrary.class.getPackageName().equals(root + ".internal.os")) {
            throw new JcclException("JCCL's classes have been relocated, as to " + NativeLibrary.class.getName()
                    + ", and its native library works only with their own names; exclude " + root
                    + " and org.bytedeco from the shaded jar's relocations");
        }
    }

    private static void loadThrough(File file, byte[] library) throws IOException {
        if (!file.createNewFile()) {
            throw new IOException(file + " exists");
        }
        try {
            try (OutputStream out = new FileOutputStream(file)) {
                out.write(library);
            }
            System.load(file.getAbsolutePath());
        } finally {
            Files.deleteIfExists(file.toPath());
        }
    }

    private static byte[] read() {
        String cpu = System.getProperty("os.arch").replace("amd64", "x86_64");

        try (InputStream in = NativeLibrary.class.getResourceAsStream("/META-INF/jccl/libjccl-" + cpu + ".so")) {
            if (in == null || !Host.IS_LINUX) {
                throw new JcclException("this jar has no native library for " + Host.SYSTEM + " on " + cpu
                        + "; JCCL runs on Linux. Build it on this machine, or use the jars of mpi-launch/release, which "
                        + "are for both x86-64 and aarch64");
            }
            return in.readAllBytes();
        } catch (IOException e) {
            throw new JcclException("cannot read JCCL's native library from its jar: " + e.getMessage(), e);
        }
    }
}
