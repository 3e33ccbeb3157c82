package io.jccl.internal.nccl;

import io.jccl.internal.os.Linux;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** NCCL's own settings, which it takes from the environment and then from its configuration files. */
public final class NcclSettings {
    private NcclSettings() {}

    /** The value that NCCL will see. */
    public static @Nullable String get(String name) {
        String value = Linux.getEnv(name);
        if (value != null) {
            return value;
        }
        String own = Linux.getEnv("NCCL_CONF_FILE");
        for (String file :
                List.of(own != null ? own : System.getProperty("user.home") + "/.nccl.conf", "/etc/nccl.conf")) {
            for (String line : lines(Path.of(file))) {
                if (line.startsWith(name + "=")) {
                    return line.substring(name.length() + 1);
                }
            }
        }
        return null;
    }

    /** Sets a value unless the user has. NCCL reads each setting once, so this must precede its first use. */
    public static void setDefault(String name, String value) {
        if (get(name) == null) {
            Linux.setEnvIfAbsent(name, value);
        }
    }

    private static List<String> lines(Path file) {
        try {
            return Files.readAllLines(file, StandardCharsets.ISO_8859_1);
        } catch (IOException e) {
            // NCCL passes over a file that it cannot read, too.
            return List.of();
        }
    }
}
