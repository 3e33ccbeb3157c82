package io.jccl.internal.os;

import io.jccl.JcclException;
import java.io.IOException;
import java.io.InputStream;
import java.util.Properties;

/** What this jar was built as. */
public final class Build {
    private Build() {}

    public static String version() {
        try (InputStream in = Build.class.getResourceAsStream("/META-INF/jccl/build.properties")) {
            if (in == null) {
                throw new IOException("the jar lacks META-INF/jccl/build.properties");
            }
            Properties properties = new Properties();
            properties.load(in);
            return properties.getProperty("version", "");
        } catch (IOException e) {
            throw new JcclException("cannot read JCCL's build properties: " + e.getMessage(), e);
        }
    }
}
