package example;

import ai.djl.Device;
import ai.djl.Model;
import ai.djl.engine.Engine;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.index.NDIndex;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Activation;
import ai.djl.nn.Block;
import ai.djl.nn.Blocks;
import ai.djl.nn.Parameter;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.convolutional.Conv2d;
import ai.djl.nn.core.Linear;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.GradientCollector;
import ai.djl.training.Trainer;
import ai.djl.training.TrainingConfig;
import ai.djl.training.dataset.Batch;
import ai.djl.training.dataset.Dataset;
import ai.djl.training.loss.Loss;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.training.tracker.Tracker;
import ai.djl.translate.TranslateException;
import io.jccl.BackendKind;
import io.jccl.Communicator;
import io.jccl.Jccl;
import io.jccl.Options;
import io.jccl.ReduceOp;
import java.io.IOException;
import java.util.Locale;
import java.util.zip.CRC32;

/**
 * Trains a convolutional network with DJL, with each batch divided among the ranks. Gradients are averaged, so any number
 * of ranks takes the same steps as one, up to rounding.
 */
public final class DjlTraining {
    private static final String ENGINE = "PyTorch";
    private static final int EPOCHS = 8;

    /** A prime, so the ranks' shares are uneven. The last batch has one picture, so only one rank gets a share of it. */
    private static final int BATCH_SIZE = 17;

    private final Communicator world;
    private final Trainer trainer;
    private final Replica replica;

    private DjlTraining(Communicator world, Trainer trainer, Replica replica) {
        this.world = world;
        this.trainer = trainer;
        this.replica = replica;
    }

    public static void main(String[] args) {
        // By default DJL reports its use, and asks a cloud metadata address about the machine.
        System.setProperty("OPT_OUT_TRACKING", "true");
        System.setProperty("ai.djl.offline", "true");
        // The tensors are on the CPU, so NCCL would only copy them to a GPU and back.
        Jccl.run(Options.defaults().withBackend(BackendKind.HOST), world -> {
            // Each rank draws different first weights, as it would with no seed. Rank 0's are the same in every run.
            Engine.getEngine(ENGINE).setRandomSeed(world.rank() + 1);
            try (Model model = Model.newInstance("bars", Device.cpu(), ENGINE)) {
                model.setBlock(network());
                try (Trainer trainer = model.newTrainer(config())) {
                    trainer.initialize(new Shape(1, 1, Bars.SIDE, Bars.SIDE));
                    try (Replica replica = new Replica(world, model.getBlock())) {
                        new DjlTraining(world, trainer, replica).train();
                    }
                }
            }
        });
    }

    private static Block network() {
        return new SequentialBlock()
                .add(Conv2d.builder()
                        .setFilters(8)
                        .setKernelShape(new Shape(3, 3))
                        .build())
                .add(Activation.reluBlock())
                .add(Blocks.batchFlattenBlock())
                .add(Linear.builder().setUnits(Bars.DIRECTIONS).build());
    }

    private static TrainingConfig config() {
        Optimizer sgd = Optimizer.sgd()
                .setLearningRateTracker(Tracker.fixed(0.1f))
                .optMomentum(0.8f)
                .build();
        return new DefaultTrainingConfig(Loss.softmaxCrossEntropyLoss())
                .optOptimizer(sgd)
                .optDevices(new Device[] {Device.cpu()});
    }

    private void train() throws IOException, TranslateException {
        Dataset bars = Bars.inBatchesOf(BATCH_SIZE, trainer.getManager());
        printChecksum("first");
        replica.broadcastWeights();
        for (int epoch = 1; epoch <= EPOCHS; epoch++) {
            double summedLoss = 0;
            for (Batch batch : trainer.iterateDataset(bars)) {
                try (batch) {
                    summedLoss += step(batch);
                }
            }
            double loss = world.allReduceDouble(summedLoss, ReduceOp.SUM) / Bars.PICTURES;
            if (world.isMain()) {
                System.out.println(String.format(Locale.ROOT, "epoch %d: loss %.6f", epoch, loss));
            }
        }
        printChecksum("last");
    }

    /** Takes one step, and returns the loss before it, summed over this rank's share of the batch. */
    private double step(Batch batch) {
        long from = (long) batch.getSize() * world.rank() / world.size();
        long to = (long) batch.getSize() * (world.rank() + 1) / world.size();
        long share = to - from;
        // A rank with no share still needs gradients to average. It takes one picture, which counts for nothing below.
        NDIndex rows = new NDIndex().addSliceDim(from, Math.max(to, from + 1));
        NDList pictures = new NDList(batch.getData().head().get(rows));
        NDList labels = new NDList(batch.getLabels().head().get(rows));
        double summedLoss;
        try (GradientCollector collector = trainer.newGradientCollector()) {
            NDArray meanLoss = trainer.getLoss().evaluate(labels, trainer.forward(pictures));
            // A plain average of the ranks' means would give the pictures of a small share too much weight.
            collector.backward(meanLoss.mul((float) share * world.size() / batch.getSize()));
            summedLoss = (double) meanLoss.getFloat() * share;
        }
        replica.averageGradients();
        trainer.step();
        return summedLoss;
    }

    private void printChecksum(String which) {
        CRC32 checksum = new CRC32();
        for (Parameter parameter : trainer.getModel().getBlock().getParameters().values()) {
            checksum.update(parameter.getArray().toByteBuffer());
        }
        System.out.println(
                String.format(Locale.ROOT, "rank %d: %s weights %08x", world.rank(), which, checksum.getValue()));
    }
}
