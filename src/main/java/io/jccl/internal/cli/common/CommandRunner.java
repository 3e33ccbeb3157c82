package io.jccl.internal.cli.common;

import io.jccl.Communicator;
import io.jccl.Jccl;
import io.jccl.JcclException;
import io.jccl.Options;
import java.util.function.ToIntFunction;
import org.jspecify.annotations.Nullable;

/** Runs a command on the world communicator, and reports expected failures in a line instead of a stack trace. */
public final class CommandRunner {
    public static final int GOOD = 0;
    public static final int FAILED = 1;
    public static final int USAGE = 2;

    private CommandRunner() {}

    /** Returns the command's exit status. */
    public static int run(ToIntFunction<Communicator> command) {
        return run(Options.defaults(), command);
    }

    public static int run(Options options, ToIntFunction<Communicator> command) {
        Communicator world;
        try {
            world = Jccl.init(options);
        } catch (IllegalArgumentException e) {
            return report(e.getMessage(), USAGE);
        } catch (JcclException e) {
            return report(e.getMessage(), FAILED);
        }
        try (world) {
            return command.applyAsInt(world);
        } catch (JcclException e) {
            return report(e.getMessage(), FAILED);
        } catch (OutOfMemoryError e) {
            return report(
                    "out of memory (" + e.getMessage() + "); choose smaller sizes, or give java a larger -Xmx", FAILED);
        }
    }

    /** Prints the message, and returns the status. */
    public static int report(@Nullable String message, int status) {
        System.err.println("JCCL: " + message);
        return status;
    }
}
