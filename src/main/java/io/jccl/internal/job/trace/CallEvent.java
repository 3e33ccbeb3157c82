package io.jccl.internal.job.trace;

import jdk.jfr.Category;
import jdk.jfr.DataAmount;
import jdk.jfr.Description;
import jdk.jfr.Event;
import jdk.jfr.EventType;
import jdk.jfr.Label;
import jdk.jfr.Name;
import jdk.jfr.StackTrace;
import org.jspecify.annotations.Nullable;

/** A call, for Flight Recorder. Callers hold it as an {@code Object}, so that they load without {@code jdk.jfr}. */
@Name("io.jccl.Call")
@Label("JCCL Call")
@Category("JCCL")
@Description("A collective, a send or receive, or a group of them, from when it began to run")
@StackTrace(false)
final class CallEvent extends Event {
    private static final EventType TYPE = EventType.getEventType(CallEvent.class);

    @Label("Call")
    String call = "";

    @Label("Communicator")
    String communicator = "";

    @Label("Rank")
    int rank;

    @Label("Bytes")
    @DataAmount
    long bytes;

    static @Nullable Object beginIfEnabled() {
        if (!TYPE.isEnabled()) {
            return null;
        }
        CallEvent event = new CallEvent();
        event.begin();
        return event;
    }

    static void end(Object begun, int rank, String communicator, String call, long bytes) {
        CallEvent event = (CallEvent) begun;
        event.end();
        if (event.shouldCommit()) {
            event.call = call;
            event.communicator = communicator;
            event.rank = rank;
            event.bytes = bytes;
            event.commit();
        }
    }
}
