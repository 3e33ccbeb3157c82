package io.jccl.manual;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.testing.Job;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.tools.ToolProvider;

/** The code blocks of the manual. */
final class Snippets {
    private static final Pattern CLASS = Pattern.compile("(?m)^public (?:final )?(?:class|record) (\\w+)");
    private static final String IMPORTS =
            "import io.jccl.*; import io.jccl.store.*; import java.io.*; import java.net.*; import java.nio.*;"
                    + " import java.nio.charset.*; import java.nio.file.*; import java.time.*; import java.util.*;"
                    + " import java.util.function.*;\n";

    private Snippets() {}

    /** A page's blocks in one language, in order. */
    static List<String> of(String page, String language) throws IOException {
        return Pattern.compile("(?ms)^```" + language + "\n(.*?)^```$")
                .matcher(Files.readString(Job.ROOT.resolve(page)))
                .results()
                .map(block -> block.group(1))
                .toList();
    }

    /** Compiles a page's Java. A block that is not a class is the body of a method with a {@code Communicator world}. */
    static void compile(String page, Path folder) throws IOException {
        List<String> arguments = new ArrayList<>(
                List.of("-proc:none", "-d", folder.toString(), "-cp", System.getProperty("java.class.path")));
        for (String block : of(page, "java")) {
            Matcher declared = CLASS.matcher(block);
            boolean whole = declared.find();
            String name = whole ? declared.group(1) : "Block" + arguments.size();
            String source = whole
                    ? block
                    : "class " + name + " { void run(Communicator world) throws Exception {\n" + block + "}}";
            Path file = folder.resolve(name + ".java");
            arguments.add(Files.writeString(file, source.contains("import ") ? source : IMPORTS + source)
                    .toString());
        }
        ByteArrayOutputStream errors = new ByteArrayOutputStream();
        int status = ToolProvider.getSystemJavaCompiler().run(null, errors, errors, arguments.toArray(new String[0]));
        assertThat(status)
                .as("%s:%n%s", page, errors.toString(StandardCharsets.UTF_8))
                .isZero();
    }
}
