package example;

import io.jccl.Communicator;
import io.jccl.DeviceBuffer;
import io.jccl.Jccl;
import io.jccl.ReduceOp;
import java.util.Arrays;

public class Hello {
    public static void main(String[] args) {
        Jccl.run(world -> {
            float[] values = {world.rank(), 10 * world.rank()};
            average(world, values);
            if (world.isMain()) {
                System.out.println(Arrays.toString(values) + " on " + world.device());
            }
        });
    }

    static void average(Communicator world, float[] values) {
        world.allReduce(DeviceBuffer.wrap(values), ReduceOp.AVG);
    }
}
