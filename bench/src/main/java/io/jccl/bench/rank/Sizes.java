package io.jccl.bench.rank;

import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads and writes sizes in bytes. */
public final class Sizes {
    public static final long KIB = 1 << 10;
    public static final long MIB = 1 << 20;

    private static final Pattern SIZE = Pattern.compile("(\\d{1,9})([KMG]?)");

    private Sizes() {}

    public static long parse(String text) {
        Matcher size = SIZE.matcher(text.toUpperCase(Locale.ROOT));
        if (size.matches()) {
            int shift = size.group(2).isEmpty() ? 0 : 10 * ("KMG".indexOf(size.group(2)) + 1);
            long bytes = Long.parseLong(size.group(1)) << shift;
            if (bytes >= 8 && bytes <= 1024 * MIB && bytes % 8 == 0) {
                return bytes;
            }
        }
        throw new IllegalArgumentException("expected a multiple of 8 bytes up to 1G, such as 64, 16K or 4M");
    }

    public static String format(long bytes) {
        if (bytes == 0 || bytes % KIB != 0) {
            return bytes + " B";
        }
        return bytes % MIB == 0 ? bytes / MIB + " MiB" : bytes / KIB + " KiB";
    }
}
