package io.jccl.bench.driver;

import io.jccl.bench.rank.Cell;
import io.jccl.bench.rank.Operation;
import io.jccl.bench.rank.Sizes;
import java.awt.Color;
import java.awt.Graphics2D;
import java.awt.image.BufferedImage;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToDoubleBiFunction;
import java.util.stream.Collectors;
import javax.imageio.ImageIO;
import org.knowm.xchart.BitmapEncoder;
import org.knowm.xchart.XYChart;
import org.knowm.xchart.XYChartBuilder;
import org.knowm.xchart.XYSeries;
import org.knowm.xchart.style.Styler;
import org.knowm.xchart.style.XYStyler;
import org.knowm.xchart.style.lines.SeriesLines;

/** Draws the two-rank tables against size, with a panel for each collective and one for {@code sendRecv}. */
final class Charts {
    private static final int PANEL_COLUMNS = 2;

    /** Okabe and Ito's colours, which the colour-blind can tell apart: cool for JCCL and warm for its rivals. */
    private static final List<Color> OURS = List.of(new Color(0x0072B2), new Color(0x56B4E9), new Color(0x009E73));

    private static final List<Color> RIVALS = List.of(new Color(0xD55E00), new Color(0xE69F00), new Color(0xCC79A7));

    /** The vertical axis: a value from a row's cell and a time in microseconds. */
    private record Axis(String file, String title, boolean logarithmic, ToDoubleBiFunction<Cell, Double> value) {}

    private Charts() {}

    static void draw(List<Table> tables, Path folder) throws IOException {
        List<Table> swept = tables.stream()
                .filter(table -> table.title().startsWith(TwoRanks.AGAINST_C))
                .filter(table -> isDrawn(table.rows().get(0).cell().operation()))
                .toList();
        if (swept.isEmpty()) {
            throw new IOException("nothing to draw: --draw needs the section \"table\" and an operation with sizes");
        }
        Axis latency = new Axis("latency.png", "Time per call, µs", true, (cell, micros) -> micros);
        Axis bandwidth = new Axis(
                "bandwidth.png",
                "Bus bandwidth, GB/s",
                false,
                (cell, micros) -> cell.bytes() * cell.operation().busFactor(2) / micros / 1e3);
        for (Axis axis : List.of(latency, bandwidth)) {
            int columns = Math.min(PANEL_COLUMNS, swept.size());
            List<BufferedImage> panels = swept.stream()
                    .map(table -> BitmapEncoder.getBufferedImage(panel(table, axis)))
                    .toList();
            ImageIO.write(
                    grid(panels, columns), "png", folder.resolve(axis.file()).toFile());
        }
    }

    private static boolean isDrawn(Operation operation) {
        return operation == Operation.SEND_RECV
                || (operation != Operation.BARRIER && Operation.COLLECTIVES.contains(operation));
    }

    private static XYChart panel(Table table, Axis axis) {
        XYChart chart = new XYChartBuilder()
                .width(620)
                .height(400)
                .title(table.rows().get(0).cell().operation() + ", two ranks")
                .yAxisTitle(axis.title())
                .build();
        XYStyler style = chart.getStyler();
        style.setChartBackgroundColor(Color.WHITE).setMarkerSize(6);
        style.setLegendPosition(Styler.LegendPosition.InsideNW);
        style.setPlotGridLinesColor(new Color(0xE0E0E0)).setYAxisLogarithmic(axis.logarithmic());
        style.setYAxisDecimalPattern("#,##0.##");
        // Sizes are plotted as powers of two, so that the ticks fall on round ones.
        style.setxAxisTickLabelsFormattingFunction(power -> Sizes.format(Math.round(Math.pow(2, power))));

        Map<String, List<Table.Row>> byBuffers = table.rows().stream()
                .collect(Collectors.groupingBy(Table.Row::variant, LinkedHashMap::new, Collectors.toList()));
        byBuffers.forEach((buffers, rows) -> line(chart, "JCCL, " + buffers, rows, 0, axis));
        List<Color> colours = new ArrayList<>(OURS.subList(0, byBuffers.size()));
        colours.addAll(RIVALS);
        style.setSeriesColors(colours.toArray(Color[]::new));
        List<Table.Row> anyRows = byBuffers.values().iterator().next();
        for (int rival = 1; rival < table.columns().size(); rival++) {
            String name = "C, " + table.columns().get(rival).replaceFirst(",.*", "");
            line(chart, name, anyRows, rival, axis).setLineStyle(SeriesLines.DASH_DASH);
        }
        return chart;
    }

    private static XYSeries line(XYChart chart, String name, List<Table.Row> rows, int column, Axis axis) {
        double[] powers = rows.stream()
                .mapToDouble(row -> Math.log((double) row.cell().bytes()) / Math.log(2))
                .toArray();
        double[] values = rows.stream()
                .mapToDouble(row -> axis.value()
                        .applyAsDouble(row.cell(), row.values().get(column).median()))
                .toArray();
        return chart.addSeries(name, powers, values);
    }

    private static BufferedImage grid(List<BufferedImage> panels, int columns) {
        int width = panels.get(0).getWidth();
        int height = panels.get(0).getHeight();
        int rows = (panels.size() + columns - 1) / columns;
        BufferedImage image = new BufferedImage(columns * width, rows * height, BufferedImage.TYPE_INT_RGB);
        Graphics2D canvas = image.createGraphics();
        canvas.setColor(Color.WHITE);
        canvas.fillRect(0, 0, image.getWidth(), image.getHeight());
        for (int i = 0; i < panels.size(); i++) {
            canvas.drawImage(panels.get(i), i % columns * width, i / columns * height, null);
        }
        canvas.dispose();
        return image;
    }
}
