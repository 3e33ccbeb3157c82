package io.jccl.bench.rank;

import io.jccl.Communicator;
import io.jccl.DeviceBuffer;
import io.jccl.Jccl;
import io.jccl.Mailbox;
import io.jccl.ReduceOp;
import io.jccl.Work;
import java.nio.DoubleBuffer;
import mpi.Intracomm;
import mpi.MPI;
import mpi.MPIException;
import mpi.Request;

/**
 * A solver's calls on two ranks, in a JVM that has just started: {@code FreshSolver LIBRARY STEPS}. Each step has a tagged
 * exchange, a blocking exchange and a sum, and every tenth a broadcast. After 1,000 steps, 10,000 and so on, rank 0 notes the
 * nanoseconds since {@code main} began. It prints them at the end.
 */
public final class FreshSolver {
    public static final String MARK = "mark ";
    public static final int FIRST_MARK = 1000;

    private static final int EDGE = 128;
    private static final int TABLE = 4096;
    private static final int STEPS_PER_TABLE = 10;

    private final long startNanos = System.nanoTime();
    private final StringBuilder marks = new StringBuilder();
    private final double[] edge = new double[EDGE];
    private final double[] halo = new double[EDGE];
    private final double[] sum = new double[1];
    private final double[] table = new double[TABLE];
    private int nextMark = FIRST_MARK;

    private FreshSolver() {}

    public static void main(String[] args) throws MPIException {
        FreshSolver solver = new FreshSolver();
        int steps = Integer.parseInt(args[1]);
        if (Library.Kind.valueOf(args[0]) == Library.Kind.JCCL) {
            Jccl.run(world -> solver.onJccl(world, steps));
        } else {
            MPI.Init(args);
            solver.onBindings(MPI.COMM_WORLD, steps);
            MPI.Finalize();
        }
    }

    private void onJccl(Communicator world, int steps) {
        Mailbox mailbox = world.mailbox();
        int peer = 1 - world.rank();
        for (int step = 1; step <= steps; step++) {
            edge[0] = step;
            Work.awaitAll(
                    mailbox.recv(DeviceBuffer.wrap(halo), peer, 0), mailbox.send(DeviceBuffer.wrap(edge), peer, 0));
            world.sendRecv(DeviceBuffer.wrap(edge), peer, DeviceBuffer.wrap(halo), peer);
            sum[0] = halo[0];
            world.allReduce(DeviceBuffer.wrap(sum), ReduceOp.SUM);
            if (step % STEPS_PER_TABLE == 0) {
                world.broadcast(DeviceBuffer.wrap(table), step / STEPS_PER_TABLE % 2);
            }
            finishStep(step);
        }
        print(world.rank());
    }

    /** The bindings take only direct buffers in calls that do not block. */
    private void onBindings(Intracomm world, int steps) throws MPIException {
        DoubleBuffer out = MPI.newDoubleBuffer(EDGE);
        DoubleBuffer in = MPI.newDoubleBuffer(EDGE);
        int peer = 1 - world.getRank();
        for (int step = 1; step <= steps; step++) {
            edge[0] = step;
            out.put(0, step);
            Request.waitAll(new Request[] {
                world.iRecv(in, EDGE, MPI.DOUBLE, peer, 0), world.iSend(out, EDGE, MPI.DOUBLE, peer, 0)
            });
            world.sendRecv(edge, EDGE, MPI.DOUBLE, peer, 1, halo, EDGE, MPI.DOUBLE, peer, 1);
            sum[0] = halo[0];
            world.allReduce(sum, 1, MPI.DOUBLE, MPI.SUM);
            if (step % STEPS_PER_TABLE == 0) {
                world.bcast(table, TABLE, MPI.DOUBLE, step / STEPS_PER_TABLE % 2);
            }
            finishStep(step);
        }
        print(world.getRank());
    }

    private void finishStep(int step) {
        if (sum[0] != 2.0 * step) {
            throw new IllegalStateException("the sum of step " + step + " is " + sum[0]);
        }
        if (step == nextMark) {
            marks.append(MARK).append(System.nanoTime() - startNanos).append('\n');
            nextMark *= 10;
        }
    }

    private void print(int rank) {
        System.out.print(rank == 0 ? marks : "");
    }
}
