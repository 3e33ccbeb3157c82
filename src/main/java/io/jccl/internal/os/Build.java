package io.jccl.internal.os;

import io.jccl.JcclException;
import java.io.IOException;
import java.io.InputStream;
import java.util.Properties;

/** What this jar was built as. */
public final class Build {
    private Build() {}

    public static String version() {
        return property("version");
    }

    /** The major version of the CUDA runtime that the jar's JavaCPP glue links to. */
    public static String cudaMajor() {
        return property("cuda.major");
    }

    private static String property(String name) {
        try (InputStream in = Build.class.getResourceAsStream("/META-INF/jccl/build.properties")) {
            if (in == null) {
                throw new IOException("the jar lacks META-INF/jccl/build.properties");
            }
            Properties properties = new Properties();
            properties.load(in);
            return properties.getProperty(name, "");
        } catch (IOException e) {
            throw new JcclException("cannot read JCCL's build properties: " + e.getMessage(), e);
        }
    }
}
