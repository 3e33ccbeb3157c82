package io.jccl.internal.bootstrap.settings;

import io.jccl.internal.os.Ancestor;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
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
    private final Set<String> variableNames;
    private final Set<String> propertyNames;
    private final Supplier<List<Ancestor>> ancestors;

    /** One that can only be asked by name, and has no ancestors. */
    public Environment(Function<String, @Nullable String> variables, Function<String, @Nullable String> properties) {
        this.variables = variables;
        this.properties = properties;
        variableNames = Set.of();
        propertyNames = Set.of();
        ancestors = List::of;
    }

    public Environment(Map<String, String> variables, Properties properties, Supplier<List<Ancestor>> ancestors) {
        this.variables = variables::get;
        this.properties = properties::getProperty;
        variableNames = variables.keySet();
        propertyNames = properties.stringPropertyNames();
        this.ancestors = ancestors;
    }

    public static Environment ofProcess() {
        return new Environment(System.getenv(), System.getProperties(), Ancestor::ofThisProcess);
    }

    /** The processes that this one descends from, its parent first. */
    public List<Ancestor> ancestors() {
        return ancestors.get();
    }

    /** One sentence for each variable or property that looks like a setting, but is none. */
    public List<String> misspellings() {
        return Misspellings.among(variableNames, propertyNames);
    }

    public boolean has(String variable) {
        return variable(variable) != null;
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
        for (String property : propertiesFor(variable)) {
            Value value = value(property, properties.apply(property));
            if (value != null) {
                return value;
            }
        }
        return variable(variable);
    }

    /** The documented spelling comes first. */
    static List<String> propertiesFor(String variable) {
        String underscored = "jccl." + variable.substring("JCCL_".length()).toLowerCase(Locale.ROOT);
        return List.of(underscored.replace('_', '.'), underscored);
    }

    private static @Nullable Value value(String name, @Nullable String text) {
        return text == null || text.isBlank() ? null : new Value(name, text.strip());
    }
}
