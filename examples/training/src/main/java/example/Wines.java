package example;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.List;

/** Thirteen measurements of 178 wines, each scaled to mean 0 and variance 1, and which of three growers made them. */
final class Wines {
    static final int MEASUREMENTS = 13;
    static final int GROWERS = 3;

    final float[][] measurements;
    final int[] growers;

    Wines() throws IOException {
        List<String> lines;
        try (InputStream in = Wines.class.getResourceAsStream("wine.csv")) {
            lines = new String(in.readAllBytes(), StandardCharsets.UTF_8)
                    .lines()
                    .toList();
        }
        measurements = new float[lines.size()][MEASUREMENTS];
        growers = new int[lines.size()];
        for (int wine = 0; wine < growers.length; wine++) {
            String[] fields = lines.get(wine).split(",", -1);
            for (int i = 0; i < MEASUREMENTS; i++) {
                measurements[wine][i] = Float.parseFloat(fields[i]);
            }
            growers[wine] = Integer.parseInt(fields[MEASUREMENTS]);
        }
        for (int i = 0; i < MEASUREMENTS; i++) {
            standardise(i);
        }
    }

    private void standardise(int column) {
        double sum = 0;
        double squares = 0;
        for (float[] wine : measurements) {
            sum += wine[column];
            squares += (double) wine[column] * wine[column];
        }
        double mean = sum / growers.length;
        double deviation = Math.sqrt(squares / growers.length - mean * mean);
        for (float[] wine : measurements) {
            wine[column] = (float) ((wine[column] - mean) / deviation);
        }
    }
}
