package io.jccl.internal.cli;

import io.jccl.internal.cli.check.DefaultCommand;

/** The runnable jar's entry point. Exit status: 0 good, 1 failed, 2 usage. */
public final class Main {
    private Main() {}

    public static void main(String[] args) {
        // The parser takes a fifth of a second to start, which the default command has no need to spend.
        System.exit(args.length == 0 ? DefaultCommand.call() : Commands.execute(args));
    }
}
