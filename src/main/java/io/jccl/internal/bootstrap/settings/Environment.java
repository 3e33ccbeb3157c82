package io.jccl.internal.bootstrap.settings;

import java.util.Locale;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Environment variables and system properties. Spaces round a value are dropped, and an empty one counts as unset. */
public final class Environment {
    /** A value, and the name that it was given under. */
    public record Value(String name, String text) {
        public IllegalArgumentException invalid(String expected) {
            return new IllegalArgumentException(name + " is \"" + text + "\"; it must be " + expected);
        }

        /** The value as a decimal number within inclusive bounds. */
        public int number(int min, int max, String expected) {
            long number = natural(text);
            if (number < min || number > max) {
                throw invalid(expected);
            }
            return (int) number;
        }
    }

    private final Function<String, @Nullable String> variables;
    private final Function<String, @Nullable String> properties;

    public Environment(Function<String, @Nullable String> variables, Function<String, @Nullable String> properties) {
        this.variables = variables;
        this.properties = properties;
    }

    public static Environment ofProcess() {
        return new Environment(System::getenv, System::getProperty);
    }

    public @Nullable Value variable(String name) {
        return value(name, variables.apply(name));
    }

    /** A variable that the launcher at hand must have set. */
    public Value required(String name, String expected) {
        Value value = variable(name);
        if (value == null) {
            throw new IllegalArgumentException(
                    name + (variables.apply(name) == null ? " is not set" : " is empty") + "; it must be " + expected);
        }
        return value;
    }

    /** Reads up to 18 ASCII digits, and gives -1 for anything else. */
    public static long natural(String text) {
        for (int i = 0; i < text.length(); i++) {
            if (text.charAt(i) < '0' || text.charAt(i) > '9') {
                return -1;
            }
        }
        return text.isEmpty() || text.length() > 18 ? -1 : Long.parseLong(text);
    }

    /** One of JCCL's settings: for {@code JCCL_TIMEOUT}, the property {@code jccl.timeout} or else the variable. */
    public @Nullable Value setting(String variable) {
        String underscored = "jccl." + variable.substring("JCCL_".length()).toLowerCase(Locale.ROOT);
        for (String property : new String[] {underscored.replace('_', '.'), underscored}) {
            Value value = value(property, properties.apply(property));
            if (value != null) {
                return value;
            }
        }
        return variable(variable);
    }

    private static @Nullable Value value(String name, @Nullable String text) {
        return text == null || text.isBlank() ? null : new Value(name, text.strip());
    }
}
