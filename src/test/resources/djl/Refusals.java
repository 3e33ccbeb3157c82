package example;

import ai.djl.Device;
import ai.djl.engine.Engine;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.ndarray.types.SparseFormat;
import ai.djl.nn.Block;
import ai.djl.nn.Parameter;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.core.Linear;
import ai.djl.training.GradientCollector;
import io.jccl.Communicator;
import io.jccl.Jccl;
import java.lang.reflect.Proxy;

/** Hands the DJL example awkward tensors, and prints a line for each: "accepted", or the refusal. */
final class Refusals {
    private Refusals() {}

    public static void main(String[] args) {
        Jccl.run(world -> {
            try (NDManager manager = NDManager.newBaseManager(Device.cpu())) {
                tensors(manager);
                gradients(world, manager);
            }
        });
    }

    private static void tensors(NDManager manager) {
        // Nothing touches these two, so they take no memory.
        report("largest", () -> TensorMemory.of("it", manager.create(new Shape((1 << 29) - 1))));
        report("huge", () -> TensorMemory.of("it", manager.create(new Shape(1 << 29))));
        report("sparse", () -> TensorMemory.of("it", manager.eye(3).toSparse(SparseFormat.COO)));
        report("integers", () -> TensorMemory.of("it", manager.ones(new Shape(3), DataType.INT32)));
        report("gpu", () -> TensorMemory.of("it", standInForGpuTensor()));
    }

    private static void gradients(Communicator world, NDManager manager) {
        Block block = linear(manager.ones(new Shape(2, 3)));
        try (Replica replica = new Replica(world, block)) {
            report("missing", replica::averageGradients);
            backward(block);
            report("plain", replica::averageGradients);
            backward(block);
            report("again", replica::averageGradients);
            weight(block).getArray().getGradient().set(new float[6]);
            report("moved", replica::averageGradients);
            weight(block).freeze(true);
            report("frozen", replica::averageGradients);
        }

        // PyTorch lays a gradient out as its weights are.
        Block transposed = linear(manager.ones(new Shape(3, 2)).transpose());
        backward(transposed);
        try (Replica replica = new Replica(world, transposed)) {
            report("transposed weights", replica::broadcastWeights);
            report("transposed gradient", replica::averageGradients);
        }

        Block layer = linear(manager.ones(new Shape(2, 2)));
        backward(layer);
        try (Replica replica =
                new Replica(world, new SequentialBlock().add(layer).add(layer))) {
            report("shared", replica::averageGradients);
        }
    }

    private static Block linear(NDArray weights) {
        Block block = Linear.builder().setUnits(2).optBias(false).build();
        weights.setRequiresGradient(true);
        weight(block).setArray(weights);
        return block;
    }

    private static Parameter weight(Block block) {
        return block.getParameters().get("weight");
    }

    private static void backward(Block block) {
        try (GradientCollector collector = Engine.getInstance().newGradientCollector()) {
            collector.backward(weight(block).getArray().square().sum());
        }
    }

    /** PyTorch's build for the CPU cannot make a real one. */
    private static NDArray standInForGpuTensor() {
        return (NDArray) Proxy.newProxyInstance(
                NDArray.class.getClassLoader(), new Class<?>[] {NDArray.class}, (proxy, method, arguments) -> {
                    if (method.getName().equals("getDevice")) {
                        return Device.gpu(0);
                    }
                    throw new AssertionError("a tensor on a GPU was asked for " + method.getName());
                });
    }

    private static void report(String name, Runnable attempt) {
        try {
            attempt.run();
            System.out.println(name + ": accepted");
        } catch (IllegalArgumentException | IllegalStateException e) {
            System.out.println(name + ": " + e.getMessage());
        }
    }
}
