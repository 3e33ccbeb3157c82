package io.jccl.internal.bootstrap;

import io.jccl.internal.os.Daemon;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Arrays;

/**
 * What a JVM from {@code Jccl.spawn} runs, round the program's own {@code main}. Its input is a pipe that only the
 * parent holds open, so the kernel tells it of the parent's end, however that comes.
 */
final class SpawnedMain {
    private SpawnedMain() {}

    public static void main(String[] args) throws ReflectiveOperationException {
        InputStream fromParent = System.in;
        System.setIn(InputStream.nullInputStream());
        Daemon.start("parent", () -> haltAtEndOf(fromParent));
        Method main = find(Class.forName(args[0], false, ClassLoader.getSystemClassLoader()));
        main.setAccessible(true);
        try {
            main.invoke(null, (Object) Arrays.copyOfRange(args, 1, args.length));
        } catch (InvocationTargetException e) {
            // Left to itself, a JVM with another live thread would stay, and keep its peers waiting.
            Bootstrap.endJob(null, e.getTargetException());
        }
    }

    static Method find(Class<?> program) {
        String problem = "spawn: " + program.getName() + " has no public static void main(String[])";
        try {
            Method main = program.getMethod("main", String[].class);
            if (!Modifier.isStatic(main.getModifiers())) {
                throw new IllegalArgumentException(problem);
            }
            return main;
        } catch (NoSuchMethodException e) {
            throw new IllegalArgumentException(problem, e);
        }
    }

    private static void haltAtEndOf(InputStream fromParent) {
        try {
            fromParent.transferTo(OutputStream.nullOutputStream());
        } catch (IOException expected) {
            // A broken pipe says the same as its end.
        }
        Bootstrap.halt();
    }
}
