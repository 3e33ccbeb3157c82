package example;

import io.jccl.ReduceOp;
import io.jccl.spark.JcclSpark;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;

public class Shares {
    public static void main(String[] args) {
        try (JavaSparkContext spark = new JavaSparkContext(new SparkConf().setAppName("shares"))) {
            JavaRDD<Double> sales = spark.parallelize(List.of(1.0, 2.0, 3.0, 4.0), 2);
            JavaRDD<Double> shares = JcclSpark.mapPartitions(sales, (world, rows) -> {
                List<Double> mine = new ArrayList<>();
                rows.forEachRemaining(mine::add);
                double sum = mine.stream().reduce(0.0, Double::sum);
                double total = world.allReduceDouble(sum, ReduceOp.SUM);
                return mine.stream().map(sale -> sale / total).iterator();
            });
            System.out.println(shares.collect()); // [0.1, 0.2, 0.3, 0.4]
        }
    }
}
