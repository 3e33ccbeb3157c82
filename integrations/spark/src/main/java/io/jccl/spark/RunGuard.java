package io.jccl.spark;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toMap;

import io.jccl.JcclException;
import java.io.IOException;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.apache.spark.rdd.RDD;
import org.apache.spark.util.CollectionAccumulator;

/**
 * Keeps the results of two runs of the function apart. Spark runs it again when results are lost, and takes the new ones for
 * equal to the old. It would then complete an action, a cache or a later shuffle from another run. Marking the stage
 * indeterminate helps only within one job, and never for a cache.
 *
 * <p>So each rank reports a digest of its results to the driver. The driver serializes this object for each attempt of a stage
 * that reads the results, and that is when it names the run which the attempt's tasks may read. That is the newest run, unless
 * other results have been handed out before and could meet it.
 */
final class RunGuard implements Serializable {
    /** Later runs have higher numbers. */
    record Digest(long run, int rank, String hash) implements Serializable {}

    private static final long serialVersionUID = 1;
    private static final long NONE = -1;

    private final transient RDD<?> written;
    private final transient CollectionAccumulator<Digest> digests;

    /** The ranks' hashes, for each run that a stage was allowed to read. */
    private final transient Set<Map<Integer, String>> handedOut = new HashSet<>();

    private long admitted = NONE;

    /** Takes the last RDD of the barrier stage. */
    RunGuard(RDD<?> written, CollectionAccumulator<Digest> digests) {
        this.written = written;
        this.digests = digests;
    }

    /** Tasks call this, rather than the driver, because a stage that finds all of its input in a cache reads no run. */
    void requireAdmitted(long run) {
        if (run != admitted) {
            throw new JcclException(
                    "mapPartitions: Spark lost results and ran the function again, and this action would"
                            + " mix two runs whose results may differ. Call mapPartitions again for a new RDD. To survive such a"
                            + " loss, make the function repeatable, as with a fixed seed, or checkpoint the RDD");
        }
    }

    private synchronized void writeObject(ObjectOutputStream out) throws IOException {
        admitted =
                digests.value().stream()
                        .collect(groupingBy(Digest::run, toMap(Digest::rank, Digest::hash)))
                        .entrySet()
                        .stream()
                        .filter(run -> run.getValue().size() == written.getNumPartitions())
                        .max(Map.Entry.comparingByKey())
                        .filter(newest -> handOut(newest.getValue()))
                        .map(Map.Entry::getKey)
                        .orElse(NONE);
        out.defaultWriteObject();
    }

    private boolean handOut(Map<Integer, String> hashes) {
        boolean safe = handedOut.stream().allMatch(hashes::equals) || ReadingStages.areSelfContained(written);
        if (safe) {
            handedOut.add(hashes);
        }
        return safe;
    }
}
