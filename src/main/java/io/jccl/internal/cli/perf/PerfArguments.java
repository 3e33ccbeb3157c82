package io.jccl.internal.cli.perf;

import io.jccl.DataType;
import io.jccl.ReduceOp;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** nccl-tests' spelling of sizes, types and the rest. A bad word is an {@link IllegalArgumentException}. */
public final class PerfArguments {
    static final String ALL = "all";

    private static final Pattern SIZE = Pattern.compile("(\\d{1,15}(?:\\.\\d+)?)([KMG]?)", Pattern.CASE_INSENSITIVE);
    private static final double MAX_BYTES = 0x1p50;

    private PerfArguments() {}

    static String name(DataType type) {
        return switch (type) {
            case FLOAT16 -> "half";
            case FLOAT32 -> "float";
            case FLOAT64 -> "double";
            default -> lower(type);
        };
    }

    static String name(ReduceOp op) {
        return lower(op);
    }

    static PerfCollective collective(String word) {
        return find("the collective", word.replaceFirst("_perf$", ""), PerfCollective.values(), PerfCollective::label);
    }

    static List<DataType> types(String word) {
        return oneOrAll("-d", word, DataType.values(), PerfArguments::name);
    }

    static List<ReduceOp> ops(String word) {
        return oneOrAll("-o", word, ReduceOp.values(), PerfArguments::name);
    }

    public static long bytes(String flag, String word) {
        Matcher size = SIZE.matcher(word);
        if (size.matches()) {
            String unit = size.group(2).toUpperCase(Locale.ROOT);
            double bytes =
                    Math.scalb(Double.parseDouble(size.group(1)), unit.isEmpty() ? 0 : 10 + 10 * "KMG".indexOf(unit));
            if (bytes <= MAX_BYTES) {
                return (long) bytes;
            }
        }
        throw new IllegalArgumentException(flag + " is \"" + word + "\"; expected a size such as 8, 64K, 1.5M or 2G");
    }

    private static <T extends Enum<T>> List<T> oneOrAll(
            String flag, String word, T[] values, Function<T, String> name) {
        return word.equals(ALL) ? List.of(values) : List.of(find(flag, word, values, name, ALL));
    }

    /** JCCL's own names, such as float32, are taken too. */
    private static <T extends Enum<T>> T find(
            String what, String word, T[] values, Function<T, String> name, String... otherWords) {
        for (T value : values) {
            if (name.apply(value).equalsIgnoreCase(word) || value.name().equalsIgnoreCase(word)) {
                return value;
            }
        }
        List<String> names = Stream.concat(Stream.of(values).map(name), Stream.of(otherWords))
                .toList();
        throw new IllegalArgumentException(what + " is \"" + word + "\"; expected one of " + String.join(", ", names));
    }

    private static String lower(Enum<?> value) {
        return value.name().toLowerCase(Locale.ROOT);
    }
}
