package io.jccl.internal.job.trace;

import java.util.HexFormat;

/** Text for the JSON that JCCL writes: the timeline, and {@code perf}'s results. */
public final class Json {
    private Json() {}

    /** A JSON string that holds exactly that text. It is all ASCII, so no encoding can spoil it. */
    public static String quote(String text) {
        StringBuilder quoted = new StringBuilder(text.length() + 2).append('"');
        for (int i = 0; i < text.length(); i++) {
            char c = text.charAt(i);
            if (c < ' ' || c > '~' || c == '"' || c == '\\') {
                quoted.append("\\u").append(HexFormat.of().toHexDigits(c));
            } else {
                quoted.append(c);
            }
        }
        return quoted.append('"').toString();
    }
}
