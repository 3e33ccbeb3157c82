package io.jccl.bench.driver;

import io.jccl.bench.rank.Cell;
import io.jccl.bench.rank.Sizes;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/**
 * Results with the same columns.
 *
 * @param columns the headings of each row's values
 * @param figure the heading of what is held to the target
 */
record Table(String title, List<String> columns, String figure, List<Row> rows) {
    /** @param variant what sets the row apart from others of its cell, such as the kind of buffer */
    record Row(Cell cell, String variant, List<Series> values, Series figure, Target target) {
        boolean isMet() {
            return target.isMetBy(figure.median());
        }

        boolean isMissed() {
            return target.exists() && !isMet();
        }
    }

    private static final MathContext DIGITS = new MathContext(3);
    private static final String MISSED = "†";

    String markdown() {
        List<String> heading = new ArrayList<>(List.of("Work", "Size"));
        heading.addAll(columns);
        heading.addAll(List.of(figure + " (quartiles)", "Target", "Result"));
        StringBuilder text = new StringBuilder("### " + title + "\n\n").append(line(heading));
        text.append("|---|").append("--:|".repeat(heading.size() - 2)).append("---|\n");
        for (Row row : rows) {
            text.append(line(fields(row)));
        }
        if (rows.stream().anyMatch(Row::isMissed)) {
            text.append("\n" + MISSED + " marks a figure that misses its target.\n");
        }
        return text.toString();
    }

    private static List<String> fields(Row row) {
        List<String> fields = new ArrayList<>();
        fields.add(row.cell().operation() + (row.variant().isEmpty() ? "" : ", " + row.variant()));
        fields.add(size(row.cell()));
        row.values().forEach(value -> fields.add(number(value.median())));
        Series figure = row.figure();
        fields.add(number(figure.median()) + (row.isMissed() ? MISSED : "") + " (" + number(figure.quantile(0.25))
                + " to " + number(figure.quantile(0.75)) + ")");
        Target target = row.target();
        if (target.exists()) {
            fields.add((target.side() == Target.Side.AT_LEAST ? "≥ " : "≤ ") + number(target.bound()));
            fields.add(row.isMet() ? "met" : "missed");
        } else {
            fields.addAll(Collections.nCopies(2, ""));
        }
        return fields;
    }

    private static String size(Cell cell) {
        return cell.bytes() == 0 ? "" : (cell.calls() > 1 ? cell.calls() + " × " : "") + Sizes.format(cell.bytes());
    }

    private static String line(List<String> fields) {
        return "| " + String.join(" | ", fields) + " |\n";
    }

    private static String number(double value) {
        return Double.isFinite(value)
                ? BigDecimal.valueOf(value).round(DIGITS).stripTrailingZeros().toPlainString()
                : String.valueOf(value);
    }
}
