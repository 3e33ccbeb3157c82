package io.jccl.internal.os;

import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Recognizes the dynamic linker's complaint that the C library is too old. */
public final class Glibc {
    private Glibc() {}

    /** The version of glibc, such as 2.34, for lack of which a library did not load. Null for any other failure. */
    public static @Nullable String missingVersion(Throwable failure) {
        Pattern complaint = Pattern.compile("version .GLIBC_([0-9.]+). not found");
        for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
            Matcher match = complaint.matcher(String.valueOf(cause.getMessage()));
            if (match.find()) {
                return match.group(1);
            }
        }
        return null;
    }
}
