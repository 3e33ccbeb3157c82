package io.jccl.internal.bootstrap;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Random;
import java.util.function.Consumer;

/** Damages well-formed text, for testing parsers. */
public final class Mutations {
    public interface Sampler {
        String sample(int round, Random random);
    }

    private static final int ROUNDS = 20_000;
    private static final String CHARACTERS = "[]:/?&=%,-._+ 0123456789amsh\0é٣";

    private Mutations() {}

    /**
     * Gives a parser damaged samples. {@code check} parses one and checks the result; a refusal must show the text and
     * all those words. Neither outcome may be rare.
     */
    public static void assertRefusedOrSound(long seed, Sampler samples, Consumer<String> check, String... words) {
        Random random = new Random(seed);
        int refused = 0;
        for (int round = 0; round < ROUNDS; round++) {
            String text = of(samples.sample(round, random), random);
            try {
                check.accept(text);
            } catch (IllegalArgumentException e) {
                assertThat(e).hasMessageContaining(text).hasMessageContainingAll(words);
                refused++;
            }
        }
        assertThat(refused).isStrictlyBetween(ROUNDS / 10, ROUNDS * 9 / 10);
    }

    /** Inserts, replaces or removes up to three characters. */
    private static String of(String text, Random random) {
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
