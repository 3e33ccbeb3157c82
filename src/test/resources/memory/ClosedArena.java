import io.jccl.Communicator;
import io.jccl.DataType;
import io.jccl.DeviceBuffer;
import io.jccl.Jccl;
import io.jccl.Plan;
import io.jccl.ReduceOp;
import java.lang.foreign.Arena;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;

/** Uses buffers of arenas, before and after closing those. It needs Java 22, and so is run from its source. */
public class ClosedArena {
    /** So large that freeing it unmaps it. */
    private static final int BYTES = 40 << 20;

    private static int refusals;

    public static void main(String[] args) {
        List<Supplier<Arena>> arenas = List.of(Arena::ofConfined, Arena::ofShared);
        List<Function<ByteBuffer, DeviceBuffer>> wraps = List.of(
                bytes -> DeviceBuffer.wrap(bytes, DataType.FLOAT32),
                bytes -> DeviceBuffer.wrap(bytes.asIntBuffer()),
                bytes -> DeviceBuffer.wrap(bytes.asLongBuffer()),
                bytes -> DeviceBuffer.wrap(bytes.asFloatBuffer()),
                bytes -> DeviceBuffer.wrap(bytes.asDoubleBuffer()));
        Jccl.run(world -> {
            arenas.forEach(arena -> wraps.forEach(wrap -> use(world, arena.get(), wrap)));
            world.barrier();
        });
        System.out.println(refusals + " uses were refused");
    }

    private static void use(Communicator world, Arena arena, Function<ByteBuffer, DeviceBuffer> wrap) {
        ByteBuffer bytes = arena.allocate(BYTES)
                .asByteBuffer()
                .order(ByteOrder.nativeOrder())
                .limit(32);
        DeviceBuffer slice = wrap.apply(bytes).slice(1, 2);
        DeviceBuffer other = world.allocate(slice.type(), 2);
        ByteBuffer view = slice.asByteBuffer();
        bytes.put(slice.type().bytes(), (byte) 9);
        CompletableFuture.runAsync(() -> world.allReduce(slice, other, ReduceOp.SUM))
                .join();
        if (view.get(0) != 9 || other.asByteBuffer().get(0) != 9) {
            throw new AssertionError("an open arena's memory was not used");
        }

        Plan plan = world.plan(calls -> calls.allReduce(slice, other, ReduceOp.SUM));
        plan.run();

        refused(() -> world.async().group(group -> {
            group.allReduce(slice, other, ReduceOp.SUM);
            arena.close();
        }));
        refused(() -> world.allReduce(slice, other, ReduceOp.SUM));
        refused(() -> world.async().allReduce(other, slice, ReduceOp.SUM).await());
        refused(() -> world.sendRecv(other, 0, slice, 0));
        refused(plan::run);
        refused(plan::start);
        plan.close();
        refused(() -> other.copyFrom(slice));
        refused(() -> other.copyTo(bytes.slice(0, 2 * slice.type().bytes()).order(bytes.order())));
        refused(() -> wrap.apply(bytes));
        refused(slice::address);
        refused(() -> view.get(0));
        CompletableFuture.runAsync(() -> refused(() -> other.copyTo(slice))).join();
    }

    private static void refused(Runnable use) {
        try {
            use.run();
        } catch (IllegalStateException e) {
            if (!e.getMessage().contains("closed")) {
                throw e;
            }
            refusals++;
            return;
        }
        throw new AssertionError("a closed arena's memory was used");
    }
}
