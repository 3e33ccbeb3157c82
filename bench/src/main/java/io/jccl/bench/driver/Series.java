package io.jccl.bench.driver;

import java.util.Arrays;
import java.util.List;
import java.util.function.DoubleBinaryOperator;
import java.util.stream.IntStream;

/** One value for each round, in order. */
record Series(List<Double> rounds) {
    static Series of(double... rounds) {
        return new Series(Arrays.stream(rounds).boxed().toList());
    }

    double median() {
        return quantile(0.5);
    }

    /** Interpolates between the two nearest values. */
    double quantile(double fraction) {
        List<Double> sorted = rounds.stream().sorted().toList();
        double place = fraction * (sorted.size() - 1);
        double below = sorted.get((int) place);
        return below + (place - (int) place) * (sorted.get((int) Math.ceil(place)) - below);
    }

    Series over(Series divisor) {
        return pair(divisor, (a, b) -> a / b);
    }

    Series minus(Series other) {
        return pair(other, (a, b) -> a - b);
    }

    Series inverse() {
        return new Series(rounds.stream().map(value -> 1 / value).toList());
    }

    Series times(double factor) {
        return new Series(rounds.stream().map(value -> value * factor).toList());
    }

    /** Only values of the same round are ever compared. */
    private Series pair(Series other, DoubleBinaryOperator operator) {
        return of(IntStream.range(0, rounds.size())
                .mapToDouble(round -> operator.applyAsDouble(rounds.get(round), other.rounds.get(round)))
                .toArray());
    }
}
