package io.jccl.internal.job.trace;

import io.jccl.internal.spi.Call;
import org.jspecify.annotations.Nullable;

/** Passes one communicator's calls to the timeline and to Flight Recorder. With both off, it reads no clock. */
public final class CallTracer {
    /** A runtime made by {@code jlink} may lack it. */
    private static final boolean HAS_JFR =
            ModuleLayer.boot().findModule("jdk.jfr").isPresent();

    private final int rank;
    private final String communicator;
    private final Timeline timeline;
    private int track;
    private @Nullable Object event;
    private long startNanos;

    public CallTracer(int rank, String communicator, Timeline timeline) {
        this.rank = rank;
        this.communicator = communicator;
        this.timeline = timeline;
    }

    public void begin() {
        if (HAS_JFR && jdk.jfr.FlightRecorder.isInitialized()) {
            event = CallEvent.beginIfEnabled();
        }
        if (timeline.isOpen()) {
            track = track != 0 ? track : timeline.addTrack(communicator);
            startNanos = System.nanoTime();
        }
    }

    public void end(Call[] calls) {
        if (track != 0) {
            timeline.add(track, calls, startNanos, System.nanoTime());
        }
        if (event != null) {
            CallEvent.end(event, rank, communicator, calls);
            event = null;
        }
    }
}
