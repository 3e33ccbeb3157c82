package example;

import ai.djl.nn.Block;
import ai.djl.nn.Parameter;
import io.jccl.Communicator;
import io.jccl.DeviceBuffer;
import io.jccl.Plan;
import io.jccl.ReduceOp;
import java.util.LinkedHashMap;
import java.util.Map;

/** Keeps this rank's copy of a model equal to the other ranks' copies. Every rank makes the same calls. */
final class Replica implements AutoCloseable {
    private final Communicator world;

    /**
     * The parameters with their names, in the block's order. DJL's optimizers visit them in an order that differs between
     * processes. A parameter that layers share is here once.
     */
    private final Map<Parameter, String> names = new LinkedHashMap<>();

    /** Both are null until the first backward pass has made the gradients. */
    private Plan averaging;

    private Map<String, DeviceBuffer> planned;

    /** Takes an initialized block. */
    Replica(Communicator world, Block block) {
        this.world = world;
        block.getParameters().forEach(named -> names.putIfAbsent(named.getValue(), named.getKey()));
    }

    /** Overwrites every rank's weights with rank 0's. */
    void broadcastWeights() {
        names.forEach((parameter, name) ->
                world.broadcast(TensorMemory.of("the parameter " + name, parameter.getArray()), 0));
    }

    /** Averages the gradients in place. Call it between the backward pass and the optimizer's step. */
    void averageGradients() {
        Map<String, DeviceBuffer> gradients = gradients();
        if (averaging == null) {
            averaging = world.plan(calls -> {
                gradients.values().forEach(gradient -> calls.allReduce(gradient, ReduceOp.AVG));
            });
            planned = gradients;
        }
        requirePlanned(gradients);
        averaging.run();
    }

    @Override
    public void close() {
        if (averaging != null) {
            averaging.close();
        }
    }

    private Map<String, DeviceBuffer> gradients() {
        Map<String, DeviceBuffer> gradients = new LinkedHashMap<>();
        names.forEach((parameter, name) -> {
            if (parameter.requiresGradient()) {
                gradients.put(name, TensorMemory.ofGradient(name, parameter.getArray()));
            }
        });
        return gradients;
    }

    /** The plan holds addresses, so it would write to freed memory if a gradient had moved. */
    private void requirePlanned(Map<String, DeviceBuffer> gradients) {
        if (!gradients.keySet().equals(planned.keySet())) {
            throw new IllegalStateException("the plan averages " + planned.keySet()
                    + ", but the trained parameters are now " + gradients.keySet() + "; make a new Replica");
        }
        gradients.forEach((name, now) -> {
            DeviceBuffer before = planned.get(name);
            if (now.address() != before.address() || now.count() != before.count() || now.type() != before.type()) {
                throw new IllegalStateException("the gradient of " + name + " has moved since the plan was made, so"
                        + " the plan would miss it; change gradients in place, or make a new Replica");
            }
        });
    }
}
