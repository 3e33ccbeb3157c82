package io.jccl.spark;

import static org.assertj.core.api.Assertions.assertThat;

import com.esotericsoftware.kryo.Kryo;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.serializer.KryoRegistrator;
import org.apache.spark.serializer.KryoSerializer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** The next step sees each result as it was when the function's iterator returned it, whichever serializer carries it. */
@Tag("peers")
@Timeout(180)
class SerializersIT {
    @Test
    void javasSerializer() {
        assertSameAsSparksOwn(LoopbackSpark.testConf("local[2]"));
    }

    @Test
    void kryoWithOnlyTheProgramsClassesRegistered() {
        assertSameAsSparksOwn(kryo().set("spark.kryo.registrationRequired", "true")
                .set("spark.kryoserializer.buffer.max", "1m")
                .registerKryoClasses(new Class<?>[] {ArrayList.class, String[].class}));
    }

    /** These settings stand for a stage of over 200 ranks, whose shuffle holds the objects until the task ends. */
    @Test
    void kryoThatKeepsReferencesInAShuffleThatSorts() {
        assertSameAsSparksOwn(kryo().set("spark.kryo.registrator", KeepingReferences.class.getName())
                .set("spark.shuffle.sort.bypassMergeThreshold", "0"));
    }

    private static SparkConf kryo() {
        return LoopbackSpark.testConf("local[2]").set("spark.serializer", KryoSerializer.class.getName());
    }

    private static void assertSameAsSparksOwn(SparkConf conf) {
        try (JavaSparkContext spark = new JavaSparkContext(conf)) {
            JavaRDD<Integer> rows = spark.parallelize(List.of(1000, 2000), 2);
            List<String> expected = rows.mapPartitions(SerializersIT::reused)
                    .map(SerializersIT::describe)
                    .collect();
            assertThat(expected).contains("[1001]", "[1002]", "[[2003]]", "null");
            assertThat(JcclSpark.mapPartitions(rows, (world, mine) -> reused(mine))
                            .map(SerializersIT::describe)
                            .collect())
                    .isEqualTo(expected);
        }
    }

    /** One array again and again, alone and inside new lists; then nulls, and arrays of every length near a piece's. */
    private static Iterator<Object> reused(Iterator<Integer> rows) {
        int first = rows.next();
        int[] array = new int[1];
        return IntStream.range(1, 300)
                .<Object>mapToObj(step -> {
                    array[0] = first + step;
                    if (step >= 250) {
                        byte[] bytes = new byte[step == 250 ? 3 << 20 : (64 << 10) + 252 - step];
                        bytes[bytes.length - 1] = (byte) step;
                        return step == 251 ? null : bytes;
                    }
                    return step % 3 == 0 ? new ArrayList<>(List.of(array)) : array;
                })
                .iterator();
    }

    private static String describe(Object result) {
        if (result instanceof byte[] bytes) {
            return bytes.length + " bytes with the hash " + Arrays.hashCode(bytes);
        }
        return result instanceof List<?> list ? Arrays.deepToString(list.toArray()) : Arrays.toString((int[]) result);
    }

    public static final class KeepingReferences implements KryoRegistrator {
        @Override
        public void registerClasses(Kryo kryo) {
            kryo.setAutoReset(false);
        }
    }
}
