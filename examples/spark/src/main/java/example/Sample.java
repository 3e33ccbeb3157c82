package example;

import java.io.Serializable;
import java.util.SplittableRandom;

/** A labelled row with a few of the model's features, each of which counts as 1. */
final class Sample implements Serializable {
    private static final long serialVersionUID = 1;
    private static final int FEATURES_PER_ROW = 15;

    private final int[] features = new int[FEATURES_PER_ROW];
    private final boolean positive;

    /** Makes up a row from its number. Low features are common, as words are, and a majority of even ones is positive. */
    Sample(long number, int modelSize) {
        SplittableRandom random = new SplittableRandom(number);
        int even = 0;
        for (int i = 0; i < features.length; i++) {
            features[i] = (int) Math.pow(modelSize, random.nextDouble()) - 1;
            even += 1 - features[i] % 2;
        }
        positive = 2 * even > features.length;
    }

    /** Adds the gradient of this row's logistic loss. */
    void addGradient(float[] weights, float[] gradient) {
        float error = (float) (probability(weights) - (positive ? 1 : 0));
        for (int feature : features) {
            gradient[feature] += error;
        }
    }

    boolean isPredictedBy(float[] weights) {
        return (probability(weights) > 0.5) == positive;
    }

    private double probability(float[] weights) {
        double margin = 0;
        for (int feature : features) {
            margin += weights[feature];
        }
        return 1 / (1 + Math.exp(-margin));
    }
}
