package io.jccl.internal.spi;

import io.jccl.DataType;
import io.jccl.JcclException;
import io.jccl.ReduceOp;

/**
 * What ranks must agree on in a call. The kind, type, op and root pack into one {@code int}, the tag, so that they can
 * ride in a flag's cache line beside the count.
 */
@SuppressWarnings("EnumOrdinal") // Tags pass only between ranks of one version, which start-up checks.
public record Signature(int tag, long count) {
    private static final int TYPE_SHIFT = 4;
    private static final int OP_SHIFT = 8;
    private static final int ROOT_SHIFT = 11;

    public static int tag(Kind kind, DataType type, ReduceOp op, int root) {
        return kind.ordinal() | type.ordinal() << TYPE_SHIFT | op.ordinal() << OP_SHIFT | root << ROOT_SHIFT;
    }

    public Kind kind() {
        return Kind.values()[tag & 15];
    }

    /** For example {@code allReduce #42 (1000 x FLOAT32, SUM)}. */
    public String describe(long number) {
        return kind().method() + " #" + number + arguments();
    }

    @Override
    public String toString() {
        return kind().method() + arguments();
    }

    /** The error for two ranks whose calls differ. The lower rank comes first, so that both tell it alike. */
    public static JcclException mismatch(int rank, Signature call, int otherRank, Signature otherCall) {
        return rank > otherRank
                ? mismatch(otherRank, otherCall, rank, call)
                : new JcclException("the ranks' calls do not match: rank " + rank + " called " + call + " but rank "
                        + otherRank + " called " + otherCall);
    }

    /** The error for a block of an all-to-all with varying counts, whose two ends differ. */
    public static JcclException blockMismatch(int sender, long sent, int receiver, long expected) {
        return new JcclException("the ranks' calls do not match: in allToAll, rank " + sender + " sends " + sent
                + " elements but rank " + receiver + " expects " + expected);
    }

    private String arguments() {
        Kind kind = kind();
        if (kind == Kind.BARRIER || kind == Kind.INIT || kind == Kind.SPLIT) {
            return "";
        }
        DataType type = DataType.values()[tag >>> TYPE_SHIFT & 15];
        int root = tag >>> ROOT_SHIFT;
        return " (" + (count < 0 ? "varying counts of " : count + " x ") + type
                + (kind.reduces() ? ", " + ReduceOp.values()[tag >>> OP_SHIFT & 7] : "")
                + (kind.hasRoot() ? ", root " + root : "")
                + (kind == Kind.SEND ? ", to rank " + root : "")
                + (kind == Kind.RECV ? ", from rank " + root : "")
                + ")";
    }
}
