package example;

import io.jccl.Communicator;
import io.jccl.DataType;
import io.jccl.DeviceBuffer;
import io.jccl.Jccl;
import io.jccl.Options;
import io.jccl.ReduceOp;
import java.util.Arrays;
import mpi.Intracomm;
import mpi.MPI;
import mpi.MPIException;
import org.bytedeco.cuda.global.cudart;
import org.bytedeco.javacpp.FloatPointer;
import org.bytedeco.javacpp.Pointer;

/**
 * A program that owns its MPI and its memory. The even ranks and the odd ranks each run JCCL on a communicator of their
 * own, over memory that the program allocated through JavaCPP, and check the result against MPI's.
 *
 * <p>A program that calls {@code MPI.Init} itself must be started with an empty {@code UCX_ERROR_SIGNALS}. The script
 * {@code run} does that.
 */
public final class MpiInterop {
    private static final int COUNT = 3;

    private MpiInterop() {}

    public static void main(String[] args) throws MPIException {
        MPI.Init(args);
        int rank = MPI.COMM_WORLD.getRank();
        Intracomm half = MPI.COMM_WORLD.split(rank % 2, rank);
        float[] values = {1, rank, rank * rank};

        float[] expected = new float[COUNT];
        half.allReduce(values, expected, COUNT, MPI.FLOAT, MPI.SUM);

        try (Communicator team = Jccl.init(Options.defaults().withMpiCommunicator(half))) {
            if (team.device().isHost()) {
                try (FloatPointer memory = new FloatPointer(COUNT)) {
                    sum(team, memory, values);
                }
            } else {
                sumOnGpu(team, values);
            }
            if (!Arrays.equals(values, expected)) {
                throw new IllegalStateException(Arrays.toString(values) + " is not " + Arrays.toString(expected));
            }
            if (team.isMain()) {
                System.out.println(
                        (rank == 0 ? "even" : "odd") + " ranks on " + team.backend() + ": " + Arrays.toString(values));
            }
        }

        // JCCL finalizes only an MPI that it started.
        half.free();
        MPI.Finalize();
    }

    private static void sumOnGpu(Communicator team, float[] values) {
        Pointer memory = new Pointer();
        check(cudart.cudaSetDevice(team.device().ordinal()));
        check(cudart.cudaMalloc(memory, (long) COUNT * Float.BYTES));
        sum(team, memory, values);
        check(cudart.cudaFree(memory));
    }

    private static void sum(Communicator team, Pointer memory, float[] values) {
        DeviceBuffer buffer = DeviceBuffer.wrap(memory, DataType.FLOAT32, COUNT, team.device());
        buffer.copyFrom(values);
        team.allReduce(buffer, ReduceOp.SUM);
        buffer.copyTo(values);
    }

    private static void check(int status) {
        if (status != cudart.cudaSuccess) {
            throw new IllegalStateException(cudart.cudaGetErrorString(status).getString());
        }
    }
}
