package io.jccl.internal.bootstrap;

import java.util.Random;

/** Damages well-formed text, for testing parsers. */
final class Mutations {
    private static final String CHARACTERS = "[]:/?&=%,-._+ 0123456789amsh\0é٣";

    private Mutations() {}

    /** Inserts, replaces or removes up to three characters. */
    static String of(String text, Random random) {
        StringBuilder changed = new StringBuilder(text);
        for (int edits = 1 + random.nextInt(3); edits > 0 && changed.length() > 0; edits--) {
            int at = random.nextInt(changed.length());
            char character = CHARACTERS.charAt(random.nextInt(CHARACTERS.length()));
            switch (random.nextInt(3)) {
                case 0 -> changed.insert(at, character);
                case 1 -> changed.setCharAt(at, character);
                default -> changed.deleteCharAt(at);
            }
        }
        return changed.toString();
    }
}
