package io.jccl.internal.os;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Method;
import org.junit.jupiter.api.Test;

class RelocationTest {
    @Test
    void relocatedClassesSaySoBeforeAnyNativeCall() throws ReflectiveOperationException {
        Method load =
                new Relocator().loadClass("my.jccl.internal.os.NativeLibrary").getMethod("load");
        assertThatThrownBy(() -> load.invoke(null))
                .cause()
                .hasMessageContainingAll("relocated, as to my.jccl.internal.os.NativeLibrary", "exclude io.jccl");
    }

    /** Rewrites names and strings alike, as shading does. The new name is as long as the old, so no offset moves. */
    private static final class Relocator extends ClassLoader {
        @Override
        protected Class<?> findClass(String name) throws ClassNotFoundException {
            try (InputStream in = RelocationTest.class.getResourceAsStream(
                    "/io" + name.substring(2).replace('.', '/') + ".class")) {
                byte[] bytes = new String(in.readAllBytes(), ISO_8859_1)
                        .replaceAll("io([./])jccl", "my$1jccl")
                        .getBytes(ISO_8859_1);
                return defineClass(name, bytes, 0, bytes.length);
            } catch (IOException e) {
                throw new ClassNotFoundException(name, e);
            }
        }
    }
}
