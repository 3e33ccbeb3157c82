package example;

import io.jccl.Communicator;
import io.jccl.DeviceBuffer;
import io.jccl.Jccl;
import io.jccl.Plan;
import io.jccl.ReduceOp;
import java.util.Arrays;
import java.util.Locale;
import java.util.Random;

/**
 * Trains a two-layer classifier with the samples divided among the ranks. Gradients are averaged, so any number of ranks
 * takes the same steps as one, up to rounding.
 */
public final class Training {
    private static final int HIDDEN = 32;
    private static final int STEPS = 100;
    private static final float RATE = 0.1f;

    private final float samplesPerRank;
    private final float[][] inputs;
    private final int[] labels;
    private final Layer first;
    private final Layer second;
    private final double[] loss = new double[1];

    /** Averages the gradients and the loss over the ranks. It closes with the communicator. */
    private final Plan averaging;

    private Training(Communicator world, Wines wines) {
        int allSamples = wines.growers.length;
        samplesPerRank = (float) allSamples / world.size();
        int from = allSamples * world.rank() / world.size();
        int to = allSamples * (world.rank() + 1) / world.size();
        inputs = Arrays.copyOfRange(wines.measurements, from, to);
        labels = Arrays.copyOfRange(wines.growers, from, to);
        Random random = new Random(1);
        first = new Layer(world, Wines.MEASUREMENTS, HIDDEN, random);
        second = new Layer(world, HIDDEN, Wines.GROWERS, random);
        averaging = world.plan(calls -> {
            calls.allReduce(first.gradient(), ReduceOp.AVG);
            calls.allReduce(second.gradient(), ReduceOp.AVG);
            calls.allReduce(DeviceBuffer.wrap(loss), ReduceOp.AVG);
        });
    }

    public static void main(String[] args) {
        Jccl.run(world -> {
            Training training = new Training(world, new Wines());
            for (int step = 0; step <= STEPS; step++) {
                double loss = training.step();
                if (world.isMain() && step % 25 == 0) {
                    System.out.printf(Locale.ROOT, "step %3d on %s: loss %.6f%n", step, world.backend(), loss);
                }
            }
        });
    }

    /** Takes one step of gradient descent, and returns the mean loss before it. */
    private double step() {
        float[][] hidden = new float[inputs.length][];
        float[][] outputErrors = new float[inputs.length][];
        loss[0] = 0;
        for (int sample = 0; sample < inputs.length; sample++) {
            hidden[sample] = first.forward(inputs[sample]);
            for (int i = 0; i < HIDDEN; i++) {
                hidden[sample][i] = (float) Math.tanh(hidden[sample][i]);
            }
            outputErrors[sample] = softmax(second.forward(hidden[sample]));
            loss[0] -= Math.log(outputErrors[sample][labels[sample]]);
            outputErrors[sample][labels[sample]] -= 1;
        }

        second.computeGradient(hidden, outputErrors);
        float[][] hiddenErrors = new float[inputs.length][];
        for (int sample = 0; sample < inputs.length; sample++) {
            hiddenErrors[sample] = second.backward(outputErrors[sample]);
            for (int i = 0; i < HIDDEN; i++) {
                hiddenErrors[sample][i] *= 1 - hidden[sample][i] * hidden[sample][i];
            }
        }
        first.computeGradient(inputs, hiddenErrors);

        averaging.run();
        second.descend(RATE / samplesPerRank);
        first.descend(RATE / samplesPerRank);
        return loss[0] / samplesPerRank;
    }

    private static float[] softmax(float[] scores) {
        double total = 0;
        for (float score : scores) {
            total += Math.exp(score);
        }
        float[] chances = new float[scores.length];
        for (int i = 0; i < scores.length; i++) {
            chances[i] = (float) (Math.exp(scores[i]) / total);
        }
        return chances;
    }
}
