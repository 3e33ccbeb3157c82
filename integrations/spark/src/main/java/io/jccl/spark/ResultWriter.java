package io.jccl.spark;

import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Iterator;
import java.util.NoSuchElementException;
import java.util.Queue;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.serializer.SerializerInstance;
import org.apache.spark.util.CollectionAccumulator;
import scala.Tuple2;
import scala.reflect.ClassTag$;

/**
 * Turns a rank's results into the shuffle's records, which are keyed by the rank. The first record holds the number of the run.
 * Each result follows as pieces of {@link #PIECE_BYTES}, ended by a shorter one, so that no array limits its size.
 *
 * <p>A result is serialized at once and on its own, because the function may change it and return it again. The shuffle
 * would hold the object for later, or write only a reference to its earlier state.
 */
final class ResultWriter implements Iterator<Tuple2<Integer, byte[]>> {
    static final int PIECE_BYTES = 64 << 10;

    private final Iterator<?> results;
    private final CollectionAccumulator<RunGuard.Digest> digests;
    private final int rank;
    private final long run;
    private final SerializerInstance serializer = SparkEnv.get().serializer().newInstance();
    private final MessageDigest digest = MessageDigest.getInstance("SHA-256");
    private final Queue<byte[]> records = new ArrayDeque<>();
    private final Pieces pieces = new Pieces();
    private boolean ended;

    ResultWriter(Iterator<?> results, CollectionAccumulator<RunGuard.Digest> digests) throws NoSuchAlgorithmException {
        this.results = results;
        this.digests = digests;
        TaskContext task = TaskContext.get();
        rank = task.partitionId();
        run = (long) task.stageId() << Integer.SIZE | task.stageAttemptNumber();
        records.add(ByteBuffer.allocate(Long.BYTES).putLong(run).array());
    }

    @Override
    public boolean hasNext() {
        if (records.isEmpty() && !ended) {
            if (results.hasNext()) {
                serializer
                        .serializeStream(pieces)
                        .writeObject(results.next(), ClassTag$.MODULE$.AnyRef())
                        .close();
                pieces.cut();
            } else {
                ended = true;
                digests.add(new RunGuard.Digest(run, rank, HexFormat.of().formatHex(digest.digest())));
            }
        }
        return !records.isEmpty();
    }

    @Override
    public Tuple2<Integer, byte[]> next() {
        if (!hasNext()) {
            throw new NoSuchElementException();
        }
        return new Tuple2<>(rank, records.remove());
    }

    private final class Pieces extends OutputStream {
        private final ByteBuffer piece = ByteBuffer.allocate(PIECE_BYTES);

        @Override
        public void write(int value) {
            write(new byte[] {(byte) value}, 0, 1);
        }

        @Override
        public void write(byte[] bytes, int offset, int length) {
            for (int done = 0; done < length; ) {
                int part = Math.min(length - done, piece.remaining());
                piece.put(bytes, offset + done, part);
                done += part;
                if (!piece.hasRemaining()) {
                    cut();
                }
            }
        }

        void cut() {
            byte[] bytes = Arrays.copyOf(piece.array(), piece.position());
            piece.clear();
            digest.update(bytes);
            records.add(bytes);
        }
    }
}
