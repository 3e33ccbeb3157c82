package io.jccl.bench.driver;

import io.jccl.bench.rank.Cell;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** What one call cost each contender in each round. */
record Scores(List<Contender> contenders, List<Series> micros, List<Series> heapBytes, List<Series> cudaCalls) {
    Series micros(Contender contender) {
        return micros.get(contenders.indexOf(contender));
    }

    Series heapBytes(Contender contender) {
        return heapBytes.get(contenders.indexOf(contender));
    }

    Series cudaCalls(Contender contender) {
        return cudaCalls.get(contenders.indexOf(contender));
    }

    /** Our time, the rivals' times, and the time of the rival with the best median over ours. */
    Table.Row speedUp(Cell cell, String variant, Contender ours, List<Contender> rivals, Target target) {
        List<Series> times = Stream.concat(Stream.of(ours), rivals.stream())
                .map(this::micros)
                .toList();
        Series fastest = Collections.min(times.subList(1, times.size()), Comparator.comparingDouble(Series::median));
        return new Table.Row(cell, variant, times, fastest.over(times.get(0)), target);
    }

    /** Two contenders' times, in units of that many microseconds, and the second's time over the first's. */
    Table.Row slowDown(Cell cell, String variant, double unitMicros, Target target) {
        Series first = micros.get(0).times(1 / unitMicros);
        Series second = micros.get(1).times(1 / unitMicros);
        return new Table.Row(cell, variant, List.of(first, second), second.over(first), target);
    }
}
