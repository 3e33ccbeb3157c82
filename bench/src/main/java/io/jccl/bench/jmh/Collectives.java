package io.jccl.bench.jmh;

import io.jccl.DataType;
import io.jccl.bench.rank.Buffers;
import io.jccl.bench.rank.Cell;
import io.jccl.bench.rank.Operation;
import io.jccl.bench.rank.Workload;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/** Iterations are single shots of a fixed batch, since timed ones would give the ranks different numbers of calls. */
@State(Scope.Thread)
@BenchmarkMode(Mode.SingleShotTime)
@OutputTimeUnit(TimeUnit.MICROSECONDS)
@SuppressWarnings("NullAway.Init") // JMH sets the parameters and then calls prepare.
public class Collectives {
    @Param("allreduce")
    public String operation;

    @Param("ALLOCATED")
    public Buffers buffers;

    @Param("FLOAT32")
    public DataType type;

    @Param("8")
    public long bytes;

    @Param("1")
    public int calls;

    private Workload work;

    @Setup(Level.Trial)
    public void prepare() {
        work = Harness.library().prepare(new Cell(Operation.parse(operation), type, bytes, calls), buffers);
    }

    /** Takes the ranks out of JMH's bookkeeping together, so that none counts another's as waiting. */
    @Setup(Level.Iteration)
    public void meet() {
        Harness.library().max(0);
    }

    @Setup(Level.Invocation)
    public void advance() {
        work.advance();
    }

    @Benchmark
    public void call() throws Exception {
        work.run();
    }

    @TearDown(Level.Trial)
    public void finish() {
        work.verify();
        work.close();
    }
}
