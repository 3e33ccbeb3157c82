package io.jccl.spark;

import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.SparkEnv;
import org.apache.spark.serializer.DeserializationStream;
import org.apache.spark.serializer.SerializerInstance;
import scala.reflect.ClassTag$;

/** Turns the records of a {@link ResultWriter} back into results, if they come from the run that this task may read. */
final class ResultReader<R> implements Iterator<R> {
    private final Iterator<byte[]> records;
    private final SerializerInstance serializer = SparkEnv.get().serializer().newInstance();

    ResultReader(Iterator<byte[]> records, RunGuard guard) {
        this.records = records;
        guard.requireAdmitted(ByteBuffer.wrap(records.next()).getLong());
    }

    @Override
    public boolean hasNext() {
        return records.hasNext();
    }

    @Override
    public R next() {
        List<InputStream> pieces = new ArrayList<>();
        byte[] piece;
        do {
            piece = records.next();
            pieces.add(new ByteArrayInputStream(piece));
        } while (piece.length == ResultWriter.PIECE_BYTES);
        try (DeserializationStream in =
                serializer.deserializeStream(new SequenceInputStream(Collections.enumeration(pieces)))) {
            return in.readObject(ClassTag$.MODULE$.<R>apply(Object.class));
        }
    }
}
