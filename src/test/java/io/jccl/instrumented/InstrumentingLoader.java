package io.jccl.instrumented;

import io.jccl.Jccl;
import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.util.Arrays;

/** Runs a main class of the tests on a copy of the library that calls {@link Probes}. The tests' own code does not call it. */
public final class InstrumentingLoader extends ClassLoader {
    private static final URL LIBRARY =
            Jccl.class.getProtectionDomain().getCodeSource().getLocation();

    private InstrumentingLoader() {
        super(InstrumentingLoader.class.getClassLoader());
    }

    /** Takes the main class, and then its arguments. */
    public static void main(String[] args) throws ReflectiveOperationException {
        new InstrumentingLoader()
                .loadClass(args[0])
                .getMethod("main", String[].class)
                .invoke(null, (Object) Arrays.copyOfRange(args, 1, args.length));
    }

    @Override
    protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
        URL source = name.startsWith("io.jccl.") ? getResource(name.replace('.', '/') + ".class") : null;
        if (source == null) {
            return super.loadClass(name, resolve);
        }
        synchronized (getClassLoadingLock(name)) {
            Class<?> loaded = findLoadedClass(name);
            return loaded != null ? loaded : define(name, source);
        }
    }

    private Class<?> define(String name, URL source) throws ClassNotFoundException {
        try (InputStream in = source.openStream()) {
            boolean ofLibrary = source.getPath().startsWith(LIBRARY + "!");
            byte[] code = ofLibrary ? ProbeInserter.instrument(in.readAllBytes()) : in.readAllBytes();
            return defineClass(name, code, 0, code.length);
        } catch (IOException e) {
            throw new ClassNotFoundException(name, e);
        }
    }
}
