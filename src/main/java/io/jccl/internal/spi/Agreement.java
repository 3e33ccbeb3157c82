package io.jccl.internal.spi;

import io.jccl.JcclException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/** Steps that all ranks take together, such that a step which fails on one rank throws the same error on all. */
public final class Agreement {
    private final Exchange exchange;
    private final String whoAmI;
    private boolean failed;

    /** Takes this rank's name for errors, such as "rank 2 (node7)". */
    public Agreement(Exchange exchange, String whoAmI) {
        this.exchange = exchange;
        this.whoAmI = whoAmI;
    }

    /** Runs this rank's part, and returns every rank's result. */
    public List<byte[]> gather(Deadline deadline, Supplier<byte[]> part) {
        Wire.Writer mine = new Wire.Writer();
        Throwable cause = null;
        try {
            byte[] result = part.get();
            mine.putBoolean(true).putBytes(result);
        } catch (RuntimeException | LinkageError e) {
            cause = e;
            mine.putBoolean(false).putString(whoAmI + ": " + (e instanceof JcclException ? e.getMessage() : e));
        }
        List<byte[]> results = new ArrayList<>();
        List<String> errors = new ArrayList<>();
        for (byte[] bytes : exchange.allGather(mine.toBytes(), deadline)) {
            Wire.Reader reader = new Wire.Reader(bytes);
            if (reader.getBoolean()) {
                results.add(reader.getBytes());
            } else {
                errors.add(reader.getString());
            }
        }
        if (!errors.isEmpty()) {
            int others = errors.size() - 1;
            failed = true;
            throw new JcclException(
                    errors.get(0) + (others == 0 ? "" : " (and " + others + " more of the ranks failed)"), cause);
        }
        return results;
    }

    /** Runs this rank's part, and returns once every rank's has succeeded. */
    public void run(Deadline deadline, Runnable part) {
        gather(deadline, () -> {
            part.run();
            return new byte[0];
        });
    }

    /** Whether a step has failed in a way that every rank knows of. */
    public boolean failedEverywhere() {
        return failed;
    }
}
