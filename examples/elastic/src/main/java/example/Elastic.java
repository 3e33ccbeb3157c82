package example;

import io.jccl.Communicator;
import io.jccl.Jccl;
import java.io.IOException;
import java.nio.file.Path;

/**
 * Training that survives the loss of a rank. The program handles no failure: the job ends, its launcher starts it again, and
 * it goes on from its last checkpoint, on however many ranks it then has.
 */
public final class Elastic {
    private static final int STEPS = 500;
    private static final int STEPS_PER_CHECKPOINT = 100;
    private static final int CRASH_STEP = 250;

    private Elastic() {}

    public static void main(String[] args) {
        boolean crash = args.length == 2 && args[1].equals("--crash");
        if ((args.length != 1 && !crash) || args[0].startsWith("-")) {
            System.err.println("usage: java -jar app.jar CHECKPOINT_FOLDER [--crash]");
            System.exit(2);
        }
        Jccl.run(world -> train(world, new CheckpointFile(Path.of(args[0])), crash));
    }

    private static void train(Communicator world, CheckpointFile checkpoint, boolean crash) throws IOException {
        // Only rank 0 reads, so the ranks agree even if their machines see different versions of the file.
        byte[] saved = world.broadcastBytes(world.isMain() ? checkpoint.read() : null, 0);
        boolean fresh = saved.length == 0;
        Model model = fresh ? new Model() : Model.fromBytes(saved);
        report(world, "starting at step " + model.steps() + " on " + world.size() + " ranks");

        while (model.steps() < STEPS) {
            if (crash && fresh && model.steps() == CRASH_STEP && world.rank() == world.size() - 1) {
                // As with kill -9, no shutdown hook runs and the other ranks get no goodbye.
                Runtime.getRuntime().halt(137);
            }
            model.step(world);
            if (world.isMain() && model.steps() % STEPS_PER_CHECKPOINT == 0) {
                checkpoint.replace(model.toBytes());
                report(world, "saved step " + model.steps());
            }
        }
        report(world, "finished: " + model);
    }

    private static void report(Communicator world, String line) {
        if (world.isMain()) {
            System.out.println(line);
        }
    }
}
