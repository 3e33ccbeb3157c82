package example;

import io.jccl.Communicator;
import io.jccl.DeviceBuffer;
import java.util.Arrays;
import java.util.Random;

/** A dense layer that every rank has a copy of. Each output has a row of weights, which ends in its bias. */
final class Layer {
    private final int inputs;
    private final int outputs;
    private final float[] weights;
    private final float[] gradient;

    /** Every rank starts from rank 0's weights. */
    Layer(Communicator world, int inputs, int outputs, Random random) {
        this.inputs = inputs;
        this.outputs = outputs;
        weights = new float[outputs * (inputs + 1)];
        gradient = new float[weights.length];
        for (int i = 0; i < weights.length && world.isMain(); i++) {
            weights[i] = (float) (random.nextGaussian() / Math.sqrt(inputs));
        }
        world.broadcast(DeviceBuffer.wrap(weights), 0);
    }

    float[] forward(float[] input) {
        float[] output = new float[outputs];
        for (int o = 0; o < outputs; o++) {
            output[o] = weights[at(o, inputs)];
            for (int i = 0; i < inputs; i++) {
                output[o] += weights[at(o, i)] * input[i];
            }
        }
        return output;
    }

    /** The loss's derivative by each input, given that by each output. */
    float[] backward(float[] outputError) {
        float[] inputError = new float[inputs];
        for (int o = 0; o < outputs; o++) {
            for (int i = 0; i < inputs; i++) {
                inputError[i] += weights[at(o, i)] * outputError[o];
            }
        }
        return inputError;
    }

    DeviceBuffer gradient() {
        return DeviceBuffer.wrap(gradient);
    }

    /** Sums the gradient over this rank's samples. */
    void computeGradient(float[][] batchInputs, float[][] batchErrors) {
        Arrays.fill(gradient, 0);
        for (int sample = 0; sample < batchInputs.length; sample++) {
            for (int o = 0; o < outputs; o++) {
                for (int i = 0; i <= inputs; i++) {
                    gradient[at(o, i)] += batchErrors[sample][o] * (i < inputs ? batchInputs[sample][i] : 1);
                }
            }
        }
    }

    /** Takes a step down the gradient. */
    void descend(float rate) {
        for (int i = 0; i < weights.length; i++) {
            weights[i] -= rate * gradient[i];
        }
    }

    private int at(int output, int input) {
        return output * (inputs + 1) + input;
    }
}
