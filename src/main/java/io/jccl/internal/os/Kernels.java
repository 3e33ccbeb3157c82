package io.jccl.internal.os;

import io.jccl.DataType;
import io.jccl.ReduceOp;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.jspecify.annotations.Nullable;

/**
 * Runs the native reduction kernels: any number of sources, combined in order, into any number of targets. One thread
 * at a time fills in the addresses and runs it.
 */
public final class Kernels {
    /** The instruction sets, in the native library's order. */
    public enum InstructionSet {
        SCALAR,
        AVX2,
        AVX512,
        NEON
    }

    /** For 16-bit floats: the sources hold float32 partial results. */
    public static final int WIDE_SOURCES = 1;

    /** For 16-bit floats: the targets take float32 partial results. */
    public static final int WIDE_TARGETS = 2;

    private final ByteBuffer table;
    private final long tableAddress;
    private int sources;
    private int targets;
    private @Nullable Object sourceArray;
    private int sourceArrayIndex;
    private @Nullable Object targetArray;

    /** Makes room for that many sources and targets together. */
    public Kernels(int operands) {
        table = ByteBuffer.allocateDirect(operands * Long.BYTES).order(ByteOrder.nativeOrder());
        tableAddress = Memory.addressOf(table);
    }

    /** The fastest instruction set that this CPU has. */
    public static InstructionSet best() {
        InstructionSet best = InstructionSet.SCALAR;
        for (InstructionSet set : InstructionSet.values()) {
            best = isSupported(set) ? set : best;
        }
        return best;
    }

    @SuppressWarnings("EnumOrdinal") // native/kernels.h lists them in the same order, which KernelsTest proves.
    static boolean isSupported(InstructionSet set) {
        return find(set.ordinal(), 0, 0, 0) != 0;
    }

    /** Looks up a kernel. That of {@code AVG} is that of {@code SUM}, to be run with a divisor. */
    @SuppressWarnings("EnumOrdinal")
    public static long find(InstructionSet set, DataType type, ReduceOp op, int widths) {
        return find(set.ordinal(), type.ordinal(), (op == ReduceOp.AVG ? ReduceOp.SUM : op).ordinal(), widths);
    }

    public void addSource(long address) {
        table.putLong(sources++ * Long.BYTES, address);
    }

    /** Adds a source that may be in a Java array; only one may. */
    public void addSource(Region region, long offset) {
        sourceArray = region.array();
        sourceArrayIndex = sources;
        addSource(region.address() + offset);
    }

    /** Adds a target, after all sources. It may be the same memory as a source. */
    public void addTarget(long address) {
        table.putLong((sources + targets++) * Long.BYTES, address);
    }

    /** Adds the first target, which alone may be in a Java array. */
    public void addTarget(Region region, long offset) {
        targetArray = region.array();
        addTarget(region.address() + offset);
    }

    /** Combines that many elements, divides them unless the divisor is 1, and forgets the operands. */
    public void run(long kernel, long count, int divisor) {
        if (sourceArray == null && targetArray == null) {
            reduce(kernel, tableAddress, sources, targets, count, divisor);
        } else {
            reducePinned(
                    kernel, tableAddress, sources, targets, count, divisor, sourceArray, sourceArrayIndex, targetArray);
            sourceArray = null;
            targetArray = null;
        }
        sources = 0;
        targets = 0;
    }

    private static native long find(int instructionSet, int type, int op, int widths);

    private static native void reduce(long kernel, long table, int sources, int targets, long count, int divisor);

    private static native void reducePinned(
            long kernel,
            long table,
            int sources,
            int targets,
            long count,
            int divisor,
            @Nullable Object sourceArray,
            int sourceArrayIndex,
            @Nullable Object targetArray);
}
