package io.jccl.internal.bootstrap;

import java.util.Arrays;

/** Tells why the JVM is exiting. Java has no call for that, and a signal handler of JCCL's would replace the program's. */
final class ExitCause {
    private ExitCause() {}

    /**
     * Whether a signal such as {@code SIGTERM} has asked for the exit, even after it began. The handler's thread stays in
     * the JVM's shutdown code until the hooks have ended.
     */
    static boolean isSignal() {
        return Thread.getAllStackTraces().values().stream()
                .anyMatch(stack -> isIn(stack, "jdk.internal.misc.Signal") && isIn(stack, "java.lang.Shutdown"));
    }

    private static boolean isIn(StackTraceElement[] stack, String className) {
        return Arrays.stream(stack).anyMatch(frame -> frame.getClassName().startsWith(className));
    }
}
